"""Plain values to and from JSON, with exact numbers."""

from __future__ import annotations

from decimal import Decimal
from typing import Any

import msgspec

from ainet_impl.runtime.handlers import Failure

_ENCODER = msgspec.json.Encoder(decimal_format="number")
_DECODER = msgspec.json.Decoder(float_hook=Decimal)


def encode(value: Any) -> bytes:
    return _ENCODER.encode(value)


def as_text(value: Any) -> str:
    return value if isinstance(value, str) else encode(value).decode()


def decode(answer: bytes | str) -> Any:
    """Raises the Failure of a call that was performed."""
    try:
        return _DECODER.decode(answer)
    except (msgspec.DecodeError, ValueError, ArithmeticError, RecursionError) as error:
        raise Failure(f"the answer is not JSON: {error}", performed=True) from None
