"""Memory for a round. A worker that frees what another makes must not hoard the nodes."""

from __future__ import annotations

from collections.abc import Iterable

from ...machine.heap import Heap
from ...words import FREE_LISTS, LIMIT, REFILL_SIZE, TOP
from ..worker import Worker
from .walks import walks

FREE_NODES_KEPT = 2**16  # of a size, when another worker takes the rest


def provide_memory(heap: Heap, worker: Worker, others: Iterable[Worker]) -> None:
    """The heap grows only if no worker has spare nodes of the size that this one last ran out of."""
    words, arena = heap.words, worker.arena
    if words[arena + TOP] + worker.room_wanted <= words[arena + LIMIT]:
        return
    if size := words[arena + REFILL_SIZE]:
        own, *theirs = (
            walks().follow(words.buffer_info()[0], each.arena + FREE_LISTS + size, FREE_NODES_KEPT)
            for each in (worker, *others)
        )
        if words[own]:
            return
        for last_kept in theirs:
            if words[last_kept]:
                words[own], words[last_kept] = words[last_kept], 0
                return
    worker.reserve_memory()
