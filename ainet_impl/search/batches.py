"""A machine that hands batches of its waiting states out, and one that expands them for it."""

from __future__ import annotations

from array import array
from collections.abc import Callable, Sequence
from pickle import PickleBuffer
from typing import NamedTuple, TypeAlias

from ainet_semantics.ir.tables import Kind, Rewrite, Site

from .machine import Machine, Settings, zeros
from .reports import HEAD
from .rewriting import NEEDS_ROOM

# The rest of a batch is left to the leader once its successors take so much.
MOST_BYTES_OF_A_REPORT = 2**27

# The same for both, so that local workers find the leader's code in the cache.
_ENTRIES = (*Machine.entries, "run_with_notes", "pass_states", "write_notes", "list_digests")

Lesson: TypeAlias = tuple[Kind, int] | tuple[Site, Sequence[Rewrite]]


class Batch(NamedTuple):
    states: int
    packed: PickleBuffer  # so that a transport need not copy it
    room: tuple[int, int]  # cells and ports enough for each state


class Report(NamedTuple):
    notes: PickleBuffer
    digests: PickleBuffer
    packed: PickleBuffer
    room: tuple[int, int]


class Leader(Machine):
    """It reads reports in the order of their batches. `teach` is told all that an Expander must learn."""

    entries = _ENTRIES

    def __init__(
        self, settings: Settings, check: Callable[[int], None], teach: Callable[[Lesson], None]
    ) -> None:
        self._teach: Callable[[Lesson], None] = lambda _: None  # every machine starts with label 0
        super().__init__(settings, check)
        self._teach = teach
        self._handed_out = 0  # the last state in a batch

    @property
    def waiting_bytes(self) -> int:
        return self._kernel.write_at - self._kernel.read_at

    @property
    def has_notes(self) -> bool:
        return self._kernel.note_at < self._kernel.note_end

    def add_label(self, kind: Kind, arrives_as: int) -> None:
        super().add_label(kind, arrives_as)
        self._teach((kind, arrives_as))

    def add_site(self, site: Site, rewrites: Sequence[Rewrite]) -> None:
        super().add_site(site, rewrites)
        self._teach((site, rewrites))

    def hand_out(self, size: int) -> Batch | None:
        """The next states, if they take so many bytes."""
        kernel = self._kernel
        if self._handed_out <= kernel.expanded:
            self._handed_out, kernel.hand_at = kernel.expanded, kernel.read_at
        if (start := kernel.hand_at) + size > kernel.write_at:
            return None
        states = kernel.pass_states(start + size)
        self._handed_out += states
        return Batch(states, PickleBuffer(kernel.queue[start : kernel.hand_at]), self._room)

    def accept(self, report: Report) -> None:
        """That of the batch which starts with the next state to expand. Raises Cutoff."""
        kernel = self._kernel
        self._fit(*report.room)
        for name in ("notes", "digests", "packed"):
            del getattr(kernel, name)[:]
            getattr(kernel, name).frombytes(memoryview(getattr(report, name)).cast("B"))
        kernel.note_at, kernel.note_end = 0, len(kernel.notes)
        kernel.reported, kernel.fetched = len(kernel.digests) // 2 - 1, 0
        kernel.numbers = zeros("i", kernel.reported + 1)

    def _run_on(self, work: int) -> None:
        self._kernel.run_with_notes(work, self._next_pause())

    def _next_pause(self) -> int:
        """The last state to expand before this is asked again."""
        raise NotImplementedError


class Expander(Machine):
    """It keeps what it is taught, and no state from one batch to the next."""

    entries = _ENTRIES

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings._replace(most_states=2**31), lambda _: None)

    def learn(self, lesson: Lesson) -> None:
        match lesson:
            case (Kind() as kind, int(arrives_as)):
                self.add_label(kind, arrives_as)
            case (Site() as site, [*rewrites]):
                self.add_site(site, rewrites)

    def __call__(self, batch: Batch) -> Report:
        kernel, packed = self._kernel, memoryview(batch.packed).cast("B")
        self._fit(*batch.room)
        kernel.queue_room = self._grow(("queue",), len(packed))
        with memoryview(kernel.queue) as queue:
            queue[: len(packed)] = packed
        kernel.read_at, kernel.write_at = 0, len(packed)
        kernel.states = kernel.expanded = kernel.note_at = 0
        kernel.stop = NEEDS_ROOM
        while kernel.stop:
            kernel.note_room = self._grow(("notes",), 2 * kernel.note_at + kernel.moves + 2 * HEAD)
            self._make_room()
            kernel.write_notes(batch.states, len(packed) + MOST_BYTES_OF_A_REPORT)
        digests = kernel.digests = zeros("q", 2 * kernel.states + 2)
        kernel.list_digests(len(packed))
        kernel.digests = array("q")
        parts = kernel.notes[: kernel.note_at], digests, kernel.queue[len(packed) : kernel.write_at]
        notes, listed, found = map(PickleBuffer, parts)
        return Report(notes, listed, found, self._room)

    def _drop_expanded(self) -> None:
        """A report's states are found by their place after the batch."""
