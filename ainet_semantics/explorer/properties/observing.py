"""What the atoms of one property say of steps and states."""

from __future__ import annotations

from collections.abc import Iterable

from msgspec import UNSET

from ...files.diagnostics import Diagnostic, InputError, quote
from ...ir.expressions import Expression, NoValue, Scope, holds
from ...ir.formulas import FALSE, TRUE, Cells, Ended, Event, Formula, Property, Reaches, names_for, negated
from ...ir.values import ListValue, RecordValue, Value, equal
from ...oracle.net import INTERFACE, Cell, Net
from ...oracle.transition import Transition
from ..identity import placed
from ..reductions.persistent import may_be_overtaken
from ..reductions.undecided import Shortcut
from ..search.weights import Note

_KINDS = {
    "EFF-REQ": "starts",
    "EFF-DONE": "succeeds",
    "EFF-FAIL": "fails",
    "EFF-DENY": "denied",
    **dict.fromkeys(["EFF-CANCEL", "EFF-CANCEL/scope", "EFF-CANCEL/late", "EFF-DENY/cancelled"], "cancelled"),
}


class PropertyObserver:
    """`goals` are the formulas for which runs will be sought."""

    def __init__(self, stated: Property, goals: Iterable[Formula]) -> None:
        self._stated, self._atoms = stated, stated.atoms
        atoms = list(enumerate(stated.atoms))
        self._events = [(index, atom) for index, atom in atoms if isinstance(atom, Event)]
        self._cells = [
            (index, atom) for index, atom in atoms if isinstance(atom, Cells) and atom.output is None
        ]
        self._outputs = [
            (index, atom) for index, atom in atoms if isinstance(atom, Cells) and atom.output is not None
        ]
        self._ended = sum(1 << index for index, atom in atoms if isinstance(atom, Ended))
        self._counts_bills = any(
            isinstance(atom, Reaches) and isinstance(atom.counter, str) for _, atom in atoms
        )
        self._fitted: dict[str, int] = {}  # by the label of a cell
        self.reads_outputs = bool(self._outputs)
        self.reads_cells = bool(self._cells)
        self.reads_nodes = any(atom.node is not None for _, atom in self._cells)
        self.is_ordered = not all(map(self._is_order_free, goals))

    def sees(self, transition: Transition) -> bool:
        return bool(self._events_of(transition)) or any(self._bill(transition))

    def minds_order_of(self, net: Net, transition: Transition) -> bool:
        if self.reads_nodes and may_be_overtaken(transition):
            return True
        if not self.is_ordered:
            return False
        return self.sees(transition) or (self.reads_cells and self._changes_cells(net, transition))

    def note(self, net: Net, transition: Transition | None) -> Note:
        present = 0
        for bits in self._fitting(net) if self.reads_cells else ():
            present |= bits
        if transition is None:
            return Note(0, 0, 0, present)
        return Note(self._events_of(transition), *self._bill(transition), present)

    def at_end(self, net: Net) -> int:
        """The atoms that hold only once a run has ended."""
        ports = dict(zip(net.world.program.document.net.free, net.cells[INTERFACE].ports, strict=True))
        arrivals = ((index, atom, net.arrived(ports[str(atom.output)])) for index, atom in self._outputs)
        return self._ended | sum(
            1 << index for index, atom, cell in arrivals if cell and self._fits(atom, cell)
        )

    def _events_of(self, transition: Transition) -> int:
        kind, answer = _KINDS.get(transition.rule), transition.answer
        if kind is None or not self._events or isinstance(transition, Shortcut):  # it stands for unseen steps
            return 0
        call = transition.call
        kinds = (kind, "performed") if answer and answer.performed else (kind,)
        scope = {
            "input": call["input"],
            **({"value": answer.value, "reason": answer.value} if answer else {}),
        }
        named = (
            (index, atom) for index, atom in self._events if atom.op == call["op"] and atom.kind in kinds
        )
        return sum(1 << index for index, atom in named if self._holds(atom.where, scope))

    def _bill(self, transition: Transition) -> tuple[int, int]:
        return transition.answer.cost[:2] if self._counts_bills and transition.answer else (0, 0)  # type: ignore[return-value]

    def _changes_cells(self, net: Net, transition: Transition) -> bool:
        later = net.copy()
        transition.fire(later)
        return sorted(filter(None, self._fitting(net))) != sorted(filter(None, self._fitting(later)))

    def _fitting(self, net: Net) -> Iterable[int]:
        for cell in net.members():
            if (label := placed(cell)) not in self._fitted:
                self._fitted[label] = sum(1 << index for index, atom in self._cells if self._fits(atom, cell))
            yield self._fitted[label]

    def _fits(self, atom: Cells, cell: Cell) -> bool:
        if atom.agent is not None and atom.agent not in names_for(cell.agent.name):
            return False
        if atom.node is not None and (cell.node == atom.node) != atom.is_inside:
            return False
        if atom.holding is not UNSET and not _contains(cell.data.values(), atom.holding):
            return False
        return self._holds(atom.where, cell.data, may_lack_value=atom.output is None)

    def _holds(self, condition: Expression, scope: Scope, *, may_lack_value: bool = False) -> bool:
        """Cells hold data of every shape. But for a call or an output, a missing field is a mistake."""
        try:
            return holds(condition, scope)
        except NoValue as cause:
            if may_lack_value:
                return False
            message = f"in the property {quote(self._stated.name)}, {cause}"
            raise InputError(
                Diagnostic(code="E-PROPERTY-03", message=message, help="mend its `where`")
            ) from None

    def _is_order_free(self, formula: Formula) -> bool:
        """Any order of the same steps gives it the same truth."""
        if formula.operator in ("and", "or"):
            return all(map(self._is_order_free, formula.parts))
        if formula.operator == "release":
            return formula.parts[0] == FALSE and self._occurs(negated(formula.parts[1]))
        return formula.operator == "until" and formula.parts[0] == TRUE and self._occurs(formula.parts[1])

    def _occurs(self, formula: Formula) -> bool:
        """Whether it ever holds depends only on which steps are taken."""
        if formula.operator == "or":
            return all(map(self._occurs, formula.parts))
        return formula.operator == "holds" or self._stays(formula)

    def _stays(self, formula: Formula) -> bool:
        """Once it holds, it holds for good, and no order of the steps so far could have made it fail."""
        if formula.operator == "and" and any(map(self._is_final, formula.parts)):
            return True
        if formula.operator in ("and", "or"):
            return all(map(self._stays, formula.parts))
        is_sum = formula.operator == "holds" and isinstance(self._atoms[formula.atom], Reaches)
        return is_sum or self._is_final(formula)

    def _is_final(self, formula: Formula) -> bool:
        atom = self._atoms[formula.atom] if formula.operator == "holds" else None
        return isinstance(atom, Ended) or (isinstance(atom, Cells) and atom.output is not None)


def _contains(values: Iterable[Value], wanted: Value) -> bool:
    """At any depth; and a text, anywhere within another."""
    parts = list(values)
    for part in parts:
        if isinstance(part, ListValue | RecordValue):
            parts += part.values() if isinstance(part, RecordValue) else part
        elif wanted in part if isinstance(wanted, str) and isinstance(part, str) else equal(part, wanted):
            return True
    return False
