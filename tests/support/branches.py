"""Which lines of some functions are executed, and which ways their conditions go."""

import dis
import sys
from collections import defaultdict
from contextlib import contextmanager
from pathlib import Path
from types import CodeType

_BRANCHES = ("POP_JUMP", "JUMP_IF", "FOR_ITER")


class Coverage:
    def __init__(self, functions):
        self._codes = [function.__code__ for function in dict.fromkeys(functions)]
        for code in self._codes:
            self._codes += (each for each in code.co_consts if isinstance(each, CodeType))
        self._lines = {code: set() for code in self._codes}
        self._successors = {code: defaultdict(set) for code in self._codes}

    @contextmanager
    def measuring(self):
        before = sys.gettrace()
        sys._getframe().f_trace_opcodes = True  # Python 3.12 reports opcodes only if some frame has asked
        sys.settrace(self._enter)
        try:
            yield
        finally:
            sys.settrace(before)

    def gaps(self):
        for code in self._codes:
            name = Path(code.co_filename).name
            lines = {line for _, _, line in code.co_lines() if line and line != code.co_firstlineno}
            yield from (f"{name}:{line} is never executed" for line in sorted(lines - self._lines[code]))
            start = before = None  # an instruction is reported at its first prefix
            for each in dis.get_instructions(code):
                start = each.offset if start is None else start
                if each.opname.startswith(_BRANCHES) and before != "CHECK_EXC_MATCH":
                    successors = self._successors[code]
                    if len(successors[each.offset] or successors[start]) < 2:
                        place = f"{each.positions.lineno}:{each.positions.col_offset + 1}"
                        yield f"{name}:{place} does not go both ways"
                start, before = (start, before) if each.opname == "EXTENDED_ARG" else (None, each.opname)

    def _enter(self, frame, event, argument):
        if frame.f_code not in self._lines:
            return None
        lines, successors, last = self._lines[frame.f_code], self._successors[frame.f_code], None

        def step(frame, event, argument):
            nonlocal last
            lines.add(frame.f_lineno)
            if event == "opcode":
                successors[last].add(frame.f_lasti)
                last = frame.f_lasti
            return step

        frame.f_trace, frame.f_trace_opcodes = step, True
        return step
