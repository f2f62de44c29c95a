"""What a real run has yet to write, and when it writes a checkpoint."""

from __future__ import annotations

from ainet_semantics.ir.values import Number

from ..engine import Engine
from ..machine import snapshots
from .jobs import Job, Jobs
from .journal import Journal
from .performing import now
from .records import Batch, History
from .tally import Tally

_LEAST_BETWEEN_CHECKPOINTS = 1_000  # entries
_INTERACTIONS_TO_AN_ENTRY = 10_000


class Recorder:
    def __init__(
        self, engine: Engine, jobs: Jobs, journal: Journal, history: History, checkpoint_every: int | None
    ) -> None:
        self.batch = Batch()
        self.answered: list[Job] = []  # since the last write
        self.tally = Tally(engine.entries, engine.accounts, history)
        self._engine, self._jobs, self._journal = engine, jobs, journal
        self._deadlines = {scope: at for batch in history.recent for scope, at in batch.deadlines.items()}
        self._written = sum(len(batch.entries) for batch in history.recent)
        self._checkpoint_every = checkpoint_every
        self._work_kept = (
            history.recent[0].interactions // _INTERACTIONS_TO_AN_ENTRY if history.checkpoint else 0
        )

    def deadline(self, scope: int, wall: Number) -> float:
        """A scope's time counts from its first call, and goes on while no process runs."""
        if (name := f"{scope:016x}") not in self._deadlines:
            self._deadlines[name] = self.batch.deadlines[name] = now() + wall
        return float(self._deadlines[name])

    def write(self) -> None:
        """An answer and the intents that follow from it share a write, so a call costs one sync."""
        batch = self.batch
        batch.entries = self._engine.entries[self._written :]
        batch.answers = [
            job.answer for job in self.answered if job.answer and not job.has_ended and job.intent
        ]
        if (
            batch.entries
            or batch.intents
            or batch.answers
            or batch.doubts
            or batch.deadlines
            or batch.status != "incomplete"
        ):
            batch.at, batch.interactions = now(), self._engine.interactions
            self._journal.append(batch)
            self.batch, self._written = Batch(), self._written + len(batch.entries)
        self.answered.clear()

    def write_ending(self, status: str) -> None:
        self.batch.status = status
        self.write()

    def keep_checkpoint_if_due(self) -> None:
        """Seldom enough that checkpoints cost a small share of the work that they save."""
        engine = self._engine
        work = len(engine.entries) + engine.interactions // _INTERACTIONS_TO_AN_ENTRY
        if work - self._work_kept < (
            self._checkpoint_every
            or _LEAST_BETWEEN_CHECKPOINTS + 4 * snapshots.size(engine.cells, engine.accounts)
        ):
            return
        self._work_kept = work
        begun = [job for job in self._jobs.open.values() if job.intent]
        still_open = Batch(interactions=engine.interactions, deadlines=self._deadlines)
        still_open.intents = [job.intent for job in begun if job.intent]
        still_open.answers = [job.answer for job in begun if job.answer]
        still_open.doubts = [(job.id, job.intent.retries) for job in begun if job.intent and job.is_in_doubt]
        self._journal.keep(engine.snapshot(), still_open, self.tally)
