"""The right to be a node, in the key-value store. No clocks are compared: each times its own waiting."""

from __future__ import annotations

import asyncio
import logging
import os
from contextlib import suppress
from time import monotonic

import msgspec
import nats.js.errors

from ainet_impl.cluster.wires.logs import Fenced

from ..bus import FAILURES, Bus, heeding_cancellation
from ..orders import key_of

_RENEWALS = 4  # in the time of a lease
_logger = logging.getLogger("ainet")


class CutOff(Exception):
    """The lease could not be renewed in time."""


class Claim(msgspec.Struct):
    holder: str  # empty once it is given up
    token: int
    seconds: float
    drained: int = 0  # the token of the last holder that gave it up


async def read_claim(bus: Bus, node: str) -> tuple[int, Claim | None]:
    """With its revision."""
    try:
        entry = await bus.leases.get(key_of(node))
    except nats.js.errors.KeyNotFoundError as missing:
        return (missing.entry.revision if missing.entry else 0), None
    return entry.revision or 0, msgspec.json.decode(entry.value or b"", type=Claim)


class Lease:
    def __init__(self, bus: Bus, node: str, seconds: float) -> None:
        self._bus, self._node, self._key = bus, node, key_of(node)
        self._claim = Claim(os.urandom(16).hex(), 0, seconds)
        self._revision = 0

    async def acquire(self, least_token: int) -> int:
        """Waits while another process renews it. The token is greater than any before.

        The store may have lost its last writes, so its revision alone would not do as a token.
        """
        watched, since, has_warned = None, 0.0, False
        while True:
            with heeding_cancellation(), suppress(*FAILURES):
                revision, claim = await read_claim(self._bus, self._node)
                if revision != watched:
                    watched, since = revision, monotonic()
                if (
                    not (claim and claim.holder)
                    or claim == self._claim
                    or monotonic() - since > claim.seconds
                ):
                    self._claim.token = 1 + max(revision, claim.token if claim else 0, least_token)
                    self._claim.drained = claim.drained if claim else 0
                    await self._write(revision)
                    return self._claim.token
                if not has_warned:
                    has_warned = True
                    _logger.warning("Another process has the lease of %s. Waiting for it to end.", self._node)
            await asyncio.sleep(self._claim.seconds / _RENEWALS / 2)

    async def keep(self) -> None:
        """Until it raises CutOff or Fenced. A pause is no fault, unless another has taken over meanwhile."""
        interval, failures = self._claim.seconds / _RENEWALS, 0
        while failures < _RENEWALS:
            next_turn = monotonic() + interval
            try:
                async with asyncio.timeout(interval):
                    with heeding_cancellation():
                        await self._renew(after_failure=failures > 0)
                failures = 0
            except FAILURES:
                failures += 1
            await asyncio.sleep(next_turn - monotonic())
        raise CutOff

    async def give_up(self) -> None:
        """Once `keep` has ended, perhaps in the middle of a write."""
        with suppress(*FAILURES):
            async with asyncio.timeout(self._claim.seconds):
                revision, claim = await read_claim(self._bus, self._node)
                if claim == self._claim:
                    self._claim.holder, self._claim.drained = "", self._claim.token
                    await self._write(revision)

    async def _renew(self, *, after_failure: bool) -> None:
        if after_failure:  # its write may have arrived after all, or the store may have gone back
            await self._bus.open_stores()
            self._revision, claim = await read_claim(self._bus, self._node)
            if claim and claim.holder != self._claim.holder and claim.token >= self._claim.token:
                raise Fenced
        await self._write(self._revision)

    async def _write(self, last: int) -> None:
        self._revision = await self._bus.leases.update(self._key, msgspec.json.encode(self._claim), last)
