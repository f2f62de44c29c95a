"""From LLVM assembly to a function that Python can call."""

from __future__ import annotations

import ctypes
from functools import cache, lru_cache
from typing import Any

import llvmlite
from llvmlite import binding as llvm

from . import code_cache

_SIGNATURE = ctypes.CFUNCTYPE(ctypes.c_int64, ctypes.c_void_p, ctypes.c_void_p, ctypes.c_void_p)


class MachineCode:
    def __init__(self, assembly: str) -> None:
        # The assembly is made from the rules by this version's generator, so it stands for both.
        key = "\n".join([llvmlite.__version__, *_host(), assembly])
        code = code_cache.load(key)
        if code is None:
            code = _compile(assembly)
            code_cache.store(key, code)
        # The engine owns the code's memory, so it must live as long as `reduce` is called.
        self._engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), _target_machine())
        self._engine.add_object_file(llvm.ObjectFileRef.from_data(code))
        self._engine.finalize_object()
        self.reduce = _SIGNATURE(self._engine.get_function_address("reduce"))
        self.refill = _SIGNATURE(self._engine.get_function_address("refill"))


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


def _compile(assembly: str) -> bytes:
    machine = _target_machine()
    module = llvm.parse_assembly(assembly)
    module.triple, module.data_layout = machine.triple, str(machine.target_data)
    module.verify()
    passes = llvm.create_new_module_pass_manager()
    passes.add_sroa_pass()
    passes.add_instruction_combine_pass()
    passes.add_simplify_cfg_pass()
    passes.run(module, llvm.create_pass_builder(machine, llvm.create_pipeline_tuning_options()))
    return bytes(machine.emit_object(module))
