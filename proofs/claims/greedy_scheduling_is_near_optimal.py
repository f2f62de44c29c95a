"""Jobs on identical workers. This is about the problem: nothing here models Ainet's runtime."""

from collections.abc import Iterator, Sequence
from itertools import combinations_with_replacement, permutations, product

from ..method.results import Cases, Without, argued, checked, refuted

_MOST_JOBS, _LONGEST, _WORKERS = 5, 3, (2, 3)


def _ends(lengths: Sequence[int], workers: int, *, greedy: bool = True) -> Iterator[int]:
    """Each job in turn goes to the worker that is free first; or else to the next worker, busy or not."""
    loads = [0] * workers
    for index, length in enumerate(lengths):
        worker = loads.index(min(loads)) if greedy else index % workers
        loads[worker] += length
        yield loads[worker]


def _best(lengths: Sequence[int], workers: int) -> int:
    return min(
        max(
            sum(length for length, at in zip(lengths, chosen, strict=True) if at == worker)
            for worker in range(workers)
        )
        for chosen in product(range(workers), repeat=len(lengths))
    )


@checked(
    "On m workers, greedy takes at most 2 - 1/m times the best makespan.",
    up_to=f"every list of {_MOST_JOBS} independent jobs of length 0 to {_LONGEST}, on 2 or 3 workers",
    needs=["no worker idle while a job waits"],
)
def graham(without: Without) -> Cases:
    for workers, jobs in product(_WORKERS, combinations_with_replacement(range(_LONGEST + 1), _MOST_JOBS)):
        best = _best(jobs, workers)
        for order in set(permutations(jobs)):
            yield order, workers * max(_ends(order, workers, greedy=not without)) <= (2 * workers - 1) * best


any_size = argued("That bound holds for any jobs, with dependencies too.")


@refuted("Earliest deadline first meets the deadlines if any order does.")
def edf_misses_on_two_workers() -> None:
    def in_time(jobs: Sequence[tuple[int, int]]) -> bool:
        ends = _ends([length for length, _ in jobs], workers=2)
        return all(end <= deadline for end, (_, deadline) in zip(ends, jobs, strict=True))

    jobs = [(1, 2), (1, 2), (3, 3)]
    assert any(map(in_time, permutations(jobs)))
    assert not in_time(sorted(jobs, key=lambda job: job[1]))
