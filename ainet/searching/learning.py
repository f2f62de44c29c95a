"""The rewrites of a site, found by letting the oracle fire in a net that has nothing else.

That is right since a transition depends only on its own cells and the ledger. So no rule is written again.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence

from ainet_semantics.explorer.search.model import NetModel
from ainet_semantics.explorer.search.search import TooCoarse
from ainet_semantics.ir.agents import PENDING, Agent
from ainet_semantics.ir.isomorphism import Port
from ainet_semantics.ir.program import DEFAULT_NODE
from ainet_semantics.ir.tables import End, Rewrite, Site
from ainet_semantics.oracle.net import INTERFACE, Cell, Net
from ainet_semantics.oracle.relation import faults_at
from ainet_semantics.oracle.transition import Transition

from .labels import Labels

_SUBJECT = 1
_EDGE = Agent("", (), principal=0)


class Learner:
    def __init__(self, model: NetModel, labels: Labels) -> None:
        self._model, self._labels = model, labels
        self._changes: list[Counter[int]] = []  # of each rewrite: how many more there are of each label

    def rewrites(self, site: Site) -> list[Rewrite]:
        """Raises TooCoarse for a fault that would not last until the search could see it."""
        net, partners, boundary = self._net_of(site)
        subject, offers = net.cells.get(_SUBJECT), self._model.offers
        if subject and subject.agent is PENDING and offers.has_gap(subject):
            raise TooCoarse
        offered = offers.at(net, _SUBJECT)
        confluent = offers.confluent(net, offered) if offered else None
        faults = faults_at(net, _SUBJECT) if any(net.faults_left) else []
        if subject and subject.agent.principal > 1:  # it has several sites
            offered, faults = (
                [each for each in group if len(each.cells) == 1 + len(partners)]
                for group in (offered, faults)
            )
        rewrites = []
        for transition in [*offered, *faults]:
            self._model.meter.fired_cases.add(transition.case)
            rewrite = self._rewrite(net, transition, partners, boundary, bool(site.ledger))
            rewrites.append(
                rewrite._replace(is_confluent=transition is confluent, is_fault=transition in faults)
            )
            change = Counter([*rewrite.labels, rewrite.ledger])
            change.subtract([site.label, site.ledger, *(site.partners[port] for port in rewrite.removed)])
            self._changes.append(change)
        return rewrites

    def rules_out_cycles(self) -> bool:
        """On a cycle, whatever one rewrite uses up another makes again. So drop those for which none does."""
        makers = Counter(label for change in self._changes for label, more in change.items() if more > 0)
        users = defaultdict(list)
        for index, change in enumerate(self._changes):
            for label in (label for label, more in change.items() if more < 0):
                users[label].append(index)
        dropped: set[int] = set()
        lacking = [label for label in users if not makers[label]]
        for label in lacking:
            for index in (index for index in users[label] if index not in dropped):
                dropped.add(index)
                made = [each for each, more in self._changes[index].items() if more > 0]
                makers.subtract(made)
                lacking += (each for each in made if not makers[each])
        return len(dropped) == len(self._changes)

    def _net_of(self, site: Site) -> tuple[Net, dict[int, Cell], list[tuple[int, int]]]:
        """With the partners by the subject's ports; and for each free port, whose port it stands in for."""
        net = self._labels.bare(site.ledger)
        subject = self._labels.place(net, site.label, _SUBJECT)
        partners = {}
        for port, label in site.partners.items():
            # Of two cells of one agent the lesser name speaks, so let that be the lesser label.
            name = 0 if label < site.label and len(site.partners) == 1 else _SUBJECT + 1 + port
            partner = self._labels.place(net, label, name)
            assert partner
            partners[port] = partner
            net.wires |= {(_SUBJECT, port): (name, 0), (name, 0): (_SUBJECT, port)}
        owners = {0: subject, **{port + 1: cell for port, cell in partners.items()}} if subject else {}
        boundary: list[tuple[int, int]] = []
        for owner, cell in owners.items():
            for loose in (each for each in cell.ports if each not in net.wires):
                free = INTERFACE, len(boundary)
                net.wires |= {loose: free, free: loose}
                boundary.append((owner, loose[1]))
        net.cells[INTERFACE] = Cell(INTERFACE, _EDGE, {}, DEFAULT_NODE, [])
        return net, partners, boundary

    def _rewrite(
        self,
        before: Net,
        transition: Transition,
        partners: Mapping[int, Cell],
        boundary: Sequence[tuple[int, int]],
        has_ledger: bool,
    ) -> Rewrite:
        net = before.copy()
        transition.fire(net)
        kept = {cell.name: port for port, cell in partners.items() if net.cells.get(cell.name) is cell}
        new = [name for name in net.names() if name != INTERFACE and name not in kept]
        ends: dict[Port, End] = {port: index for index, port in enumerate(_ports(net, new))}
        ends |= {(name, 0): (0, port) for name, port in kept.items()}
        kept_owners = {port + 1 for port in kept.values()}
        ends |= {(INTERFACE, index): end for index, end in enumerate(boundary) if end[0] not in kept_owners}
        return Rewrite(
            [port for port, cell in partners.items() if cell.name not in kept],
            [self._labels.of_name(net, name) for name in new],
            [(ends[one], ends[other]) for one, other in net.wires.items() if one < other and one in ends],
            self._labels.of_ledger(net) if has_ledger else 0,
            False,
            False,
        )


def _ports(net: Net, names: Sequence[int]) -> Iterator[Port]:
    return (port for name in names if name in net.cells for port in net.cells[name].ports)
