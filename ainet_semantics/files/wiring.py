"""Wire names into pairs of ports. Every name must occur exactly twice."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Sequence

from ..ir.program import End
from ..ir.source import Path
from .diagnostics import Errors, did_you_mean, quote


def connect(
    owners: Sequence[Sequence[str | None]],
    links: Sequence[tuple[str, str]],
    path_of: Callable[[End], Path],
    errors: Errors,
) -> tuple[tuple[End, End], ...]:
    """Pair the ports that share a name. A link counts as a further owner, and is then spliced out."""
    holders = [*owners, *links]
    first_ends: dict[str, End] = {}
    wires: list[tuple[End, End]] = []
    uses = 0
    for owner, names in enumerate(holders):
        for port, name in enumerate(names):
            if name is not None:
                uses += 1
                end = owner, port
                if (first := first_ends.setdefault(name, end)) is not end:
                    wires.append((first, end))
    if uses != 2 * len(first_ends) or len({first for first, _ in wires}) != len(wires):
        _report_miscounts(holders, path_of, errors)
        return ()
    return _splice(wires, range(len(owners), len(holders))) if links else tuple(wires)


def _splice(wires: list[tuple[End, End]], links: range) -> tuple[tuple[End, End], ...]:
    peers = dict(wires) | {other: one for one, other in wires}
    for link in links:
        one, other = peers.pop((link, 0)), peers.pop((link, 1))
        if one != (link, 1):
            peers[one], peers[other] = other, one
    return tuple(pair for pair in peers.items() if pair[0] < pair[1])


def _report_miscounts(
    holders: Sequence[Sequence[str | None]], path_of: Callable[[End], Path], errors: Errors
) -> None:
    counts = Counter(name for names in holders for name in names if name is not None)
    places: dict[str, list[End]] = {name: [] for name, count in counts.items() if count != 2}
    for owner, names in enumerate(holders):
        for port, name in enumerate(names):
            if name in places:
                places[name].append((owner, port))
    for name, ends in places.items():
        paths = [path_of(end) for end in ends[:6]]
        if len(ends) == 1:
            message = f"wire {quote(name)} is used only once"
            fix = did_you_mean(
                name, places, 'a wire has two ends: use it again, or end it with an "Era" cell'
            )
        else:
            places_used = map(errors.source.place, paths)
            at = [":".join(map(str, source.position(span.start))) for source, span in places_used]
            at += ["elsewhere"] if len(ends) > len(paths) else []
            message = f"wire {quote(name)} is used {len(ends)} times: at {', '.join(at[:-1])} and {at[-1]}"
            fix = 'a wire has two ends: rename one use, or share the value through a "Dup" cell'
        errors.add(paths, "E-LINEAR-01", message, fix)
