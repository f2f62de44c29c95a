"""How long a service asks to be left alone."""

from __future__ import annotations

import re
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime

import httpx

_LONGEST_WAIT = 3600.0
_WAIT_IF_UNSAID = 1.0


def pause_asked(response: httpx.Response) -> float:
    """In seconds."""
    wait = _retry_after(response.headers) if response.status_code in (429, 503) else 0
    if wait is None:
        return _WAIT_IF_UNSAID if response.status_code == 429 else 0
    return wait


def _retry_after(headers: httpx.Headers) -> float | None:
    """RFC 9110, 10.2.3. A date is measured from the server's own `Date`, since clocks differ."""
    said = headers.get("Retry-After", "").strip()
    if re.fullmatch(r"[0-9]+(\.[0-9]+)?", said):
        return min(float(said), _LONGEST_WAIT)
    if then := _date(said):
        now = _date(headers.get("Date", "")) or datetime.now(UTC)
        return min(max((then - now).total_seconds(), 0), _LONGEST_WAIT)
    return None


def _date(text: str) -> datetime | None:
    try:
        date = parsedate_to_datetime(text)
    except (ValueError, OverflowError):
        return None
    return date if date.tzinfo else date.replace(tzinfo=UTC)
