"""Causal names. A cell is named after one parent and its place, so no schedule can change a name."""

from __future__ import annotations

import hashlib

from ..ir.values import Value, to_json

ROOT = 0
_MASK = 2**64 - 1


def child_name(parent: int, place: int) -> int:
    """Output number `place` of SplitMix64 seeded with `parent`."""
    name = (parent + (place + 1) * 0x9E3779B97F4A7C15) & _MASK
    name = ((name ^ (name >> 30)) * 0xBF58476D1CE4E5B9) & _MASK
    name = ((name ^ (name >> 27)) * 0x94D049BB133111EB) & _MASK
    return name ^ (name >> 31)


def spell(name: int) -> str:
    return f"{name:016x}"


def job_id(pending: int, op: Value, request: Value) -> str:
    return hashlib.sha256(f"{spell(pending)} {to_json(op)} {to_json(request)}".encode()).hexdigest()[:32]
