"""Causal names and job ids, as docs/semantics.md defines them."""

from __future__ import annotations

from hashlib import sha256

from ainet_semantics.ir.values import Value, to_json

GAMMA = 0x9E3779B97F4A7C15
# SplitMix64's rounds: xor with a shift to the right, then multiply.
ROUNDS = ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB), (31, 1))
_MASK = 2**64 - 1


def child(parent: int, place: int) -> int:
    name = parent + GAMMA * (place + 1) & _MASK
    for shift, factor in ROUNDS:
        name = (name ^ name >> shift) * factor & _MASK
    return name


def job(name: int, op: str, request: Value) -> str:
    return sha256(" ".join([f"{name:016x}", to_json(op), to_json(request)]).encode()).hexdigest()[:32]
