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

from ..bus import FAILURES, Bus
from ..orders import key_of

_RENEWALS = 4  # in the time of a lease
_logger = logging.getLogger("ainet")


class CutOff(Exception):
    """The lease could not be renewed in time."""


class _Claim(msgspec.Struct):
    holder: str  # empty once it is given up
    token: int
    seconds: float


class Lease:
    def __init__(self, bus: Bus, node: str, seconds: float) -> None:
        self._bus, self._node, self._key = bus, node, key_of(node)
        self._claim = _Claim(os.urandom(16).hex(), 0, seconds)
        self._revision = 0

    async def acquire(self, least_token: int) -> int:
        """Waits while another process renews it. The token is greater than any before.

        The store may have lost its last writes, so its revision alone would not do as a token.
        """
        watched, since, has_warned = None, 0.0, False
        while True:
            with suppress(*FAILURES):
                revision, claim = await self._read()
                if revision != watched:
                    watched, since = revision, monotonic()
                if (
                    not (claim and claim.holder)
                    or claim == self._claim
                    or monotonic() - since > claim.seconds
                ):
                    self._claim.token = 1 + max(revision, claim.token if claim else 0, least_token)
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
                    await self._renew(after_failure=failures > 0)
                failures = 0
            except FAILURES:
                failures += 1
            await asyncio.sleep(next_turn - monotonic())
        raise CutOff

    async def give_up(self) -> None:
        self._claim.holder = ""
        with suppress(*FAILURES):
            async with asyncio.timeout(1):
                await self._write(self._revision)

    async def _renew(self, *, after_failure: bool) -> None:
        if after_failure:  # its write may have arrived after all, or the store may have gone back
            await self._bus.open_stores()
            self._revision, claim = await self._read()
            if claim and claim.holder != self._claim.holder and claim.token >= self._claim.token:
                raise Fenced
        await self._write(self._revision)

    async def _read(self) -> tuple[int, _Claim | None]:
        try:
            entry = await self._bus.leases.get(self._key)
        except nats.js.errors.KeyNotFoundError as missing:
            return (missing.entry.revision if missing.entry else 0), None
        return entry.revision or 0, msgspec.json.decode(entry.value or b"", type=_Claim)

    async def _write(self, last: int) -> None:
        self._revision = await self._bus.leases.update(self._key, msgspec.json.encode(self._claim), last)
