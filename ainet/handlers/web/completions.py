"""The answer to `POST /chat/completions`, whole or as server-sent events."""

from __future__ import annotations

from collections.abc import AsyncIterator, Callable
from dataclasses import dataclass, field
from typing import Annotated, Any, NamedTuple, TypeAlias

import msgspec
from msgspec import Meta, Struct

from ainet_impl.runtime.handlers import Failure

from .. import plain

_Count: TypeAlias = Annotated[int, Meta(ge=0, le=2**53)]


class _PromptDetails(Struct):
    cached_tokens: _Count | None = None


class _Usage(Struct):
    prompt_tokens: _Count | None = None
    completion_tokens: _Count | None = None
    total_tokens: _Count | None = None
    prompt_tokens_details: _PromptDetails | None = None


class Usage(NamedTuple):
    prompt: int
    generated: int
    cached: int


def _counted(said: _Usage) -> Usage | None:
    """None unless it covers the whole call. No prompt is empty: 0 means that nobody counted."""
    prompt, total = said.prompt_tokens, said.total_tokens
    if not prompt or (said.completion_tokens is None and not total):
        return None
    generated = max(said.completion_tokens or 0, (total or 0) - prompt)  # reasoning may be only in the total
    cached = (said.prompt_tokens_details or _PromptDetails()).cached_tokens or 0
    return Usage(prompt, generated, min(cached, prompt))


class _Message(Struct):
    content: str | None = None
    refusal: str | None = None


class _Choice(Struct):
    message: _Message | None = None
    delta: _Message | None = None
    finish_reason: str | None = None


class _Chunk(Struct):
    choices: list[_Choice] | None = None
    usage: _Usage | None = None
    error: Any = None


@dataclass
class Completion:
    pieces: list[str] = field(default_factory=list)
    refusal: str = ""
    finish_reason: str | None = None
    usage: Usage | None = None
    is_whole: bool = False

    def add(self, data: bytes) -> str:
        """Takes a whole answer or one chunk, and gives the text that was in it."""
        try:
            chunk = msgspec.json.decode(data, type=_Chunk)
        except (msgspec.DecodeError, ValueError, RecursionError) as error:
            raise Failure(f"the answer is not a chat completion: {error}", performed=True) from None
        if chunk.error is not None:
            raise Failure(f"the model failed: {explanation(data)}", performed=True)
        if any(each.delta and each.delta.content for each in chunk.choices or ()):
            self.usage = None  # a running count leaves out what has come since
        self.usage = (chunk.usage and _counted(chunk.usage)) or self.usage
        if not chunk.choices:
            return ""
        choice = chunk.choices[0]
        message = choice.message or choice.delta or _Message()
        self.finish_reason = choice.finish_reason or self.finish_reason
        self.is_whole |= bool(choice.message or choice.finish_reason)
        self.refusal += message.refusal or ""
        self.pieces.append(message.content or "")
        return self.pieces[-1]

    async def add_stream(self, chunks: AsyncIterator[bytes], show: Callable[[str], None]) -> None:
        events = _Events()
        async for chunk in chunks:
            for data in events.feed(chunk):
                if data == b"[DONE]":
                    self.is_whole |= bool(self.pieces)
                    return
                if piece := self.add(data):
                    show(piece)


class _Events:
    """The `data` of server-sent events. httpx's own lines also end at U+2028, which JSON may hold."""

    def __init__(self) -> None:
        self._line = bytearray()
        self._data: list[bytes] = []
        self._after_return = False

    def feed(self, chunk: bytes) -> list[bytes]:
        fresh = chunk.removeprefix(b"\n") if self._after_return else chunk
        self._after_return = chunk.endswith(b"\r")
        events = []
        for part in fresh.splitlines(keepends=True):
            self._line += part
            if not part.endswith((b"\r", b"\n")):
                break
            line, self._line = bytes(self._line).rstrip(b"\r\n"), bytearray()
            name, _, value = line.partition(b":")
            if name == b"data":
                self._data.append(value.removeprefix(b" "))
            elif not line:
                events.append(b"\n".join(self._data))
                self._data = []
        return list(filter(None, events))


def explanation(body: bytes) -> str:
    """The message of `{"error": {"message": ...}}`, or else all that was said."""
    try:
        error = plain.decode(body)["error"]
        return plain.as_text(error["message"] if isinstance(error, dict) else error)
    except (Failure, LookupError, TypeError):
        return body.decode("utf-8", "replace")
