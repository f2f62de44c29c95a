"""From LLVM assembly to a function that Python can call."""

from __future__ import annotations

import ctypes
from collections.abc import Callable
from functools import cache, lru_cache
from typing import Any

import llvmlite
from llvmlite import binding as llvm

from . import code_cache


class Library:
    """`key` stands for the assembly, which is made only if the cache lacks its code."""

    def __init__(self, key: str, assembly: Callable[[], str], *, thorough: bool = False) -> None:
        key = "\n".join([llvmlite.__version__, *_host(), key])
        code = code_cache.load(key)
        if code is None:
            code = _compile(assembly(), thorough=thorough)
            code_cache.store(key, code)
        # The engine owns the code's memory, so it must live as long as a function is called.
        self._engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), _target_machine())
        self._engine.add_object_file(llvm.ObjectFileRef.from_data(code))
        self._engine.finalize_object()

    def function(self, name: str, *parameters: Any) -> Any:
        return ctypes.CFUNCTYPE(ctypes.c_int64, *parameters)(self._engine.get_function_address(name))


class MachineCode(Library):
    def __init__(self, assembly: str) -> None:
        # The assembly is made from the rules by this version's generator, so it stands for both.
        super().__init__(assembly, lambda: assembly)
        self.reduce, self.refill = (
            self.function(name, *[ctypes.c_void_p] * 3) for name in ("reduce", "refill")
        )


@lru_cache(maxsize=8)
def machine_code(assembly: str) -> MachineCode:
    """The code keeps no state of its own, so runs can share it."""
    return MachineCode(assembly)


@cache
def _host() -> tuple[str, str, str]:
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    return llvm.get_process_triple(), llvm.get_host_cpu_name(), llvm.get_host_cpu_features().flatten()


def _target_machine() -> Any:
    triple, cpu, features = _host()
    return llvm.Target.from_triple(triple).create_target_machine(cpu, features, opt=2, jit=True)


def _compile(assembly: str, *, thorough: bool) -> bytes:
    machine = _target_machine()
    module = llvm.parse_assembly(assembly)
    module.triple, module.data_layout = machine.triple, str(machine.target_data)
    module.verify()
    builder = llvm.create_pass_builder(machine, llvm.create_pipeline_tuning_options(speed_level=2))
    if thorough:
        passes = builder.getModulePassManager()
    else:  # generated rules gain nothing from more
        passes = llvm.create_new_module_pass_manager()
        passes.add_sroa_pass()
        passes.add_instruction_combine_pass()
        passes.add_simplify_cfg_pass()
    passes.run(module, builder)
    return bytes(machine.emit_object(module))
