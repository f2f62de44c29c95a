"""From an effect's input and output type to a chat request, and from the completion to a value."""

from __future__ import annotations

from typing import Any

from ainet_impl.runtime.handlers import Failure
from ainet_semantics.ir.values import Number
from ainet_types.types.data import ANY, TEXT, Data, Record, parts

from .. import plain
from .completions import Completion
from .schemas import schema_of

_PASSED_ON = ("temperature", "top_p", "seed", "stop")
_NOT_CONTENT = ("model", "system", "max_tokens", *_PASSED_ON)
# With these, compatible servers end a completion that they have given up.
_BROKEN_OFF = ("error", "abort", "insufficient_system_resource")


def request_body(given: Any, output: Data) -> dict[str, Any]:
    fields = given if isinstance(given, dict) else {"prompt": given}
    body = {"messages": _messages(fields)} | {name: fields[name] for name in _PASSED_ON if name in fields}
    if _is_structured(output):
        # The API wants an object at the root, and in strict mode a type for every part.
        root = output if isinstance(output, Record) else Record((("value", output),))
        schema = {"name": "answer", "strict": _is_fully_typed(root), "schema": schema_of(root)}
        body["response_format"] = {"type": "json_schema", "json_schema": schema}
    return body


def value_of(completion: Completion, output: Data, tokens: Number, usd: Number) -> Any:
    if not completion.is_whole:
        raise Failure("the answer ended before the completion did", performed=True)
    if completion.finish_reason in _BROKEN_OFF:
        raise Failure(f"the server broke off the completion: {completion.finish_reason}", performed=True)
    if completion.refusal or completion.finish_reason == "content_filter":
        raise Failure(f"the model refused: {completion.refusal or 'content filter'}", performed=True)
    text = "".join(completion.pieces)
    is_structured = _is_structured(output)
    if completion.finish_reason == "length" and (is_structured or not text):
        raise Failure("the model reached its limit of tokens before it had answered", performed=True)
    if is_structured:
        value = plain.decode(text)
        is_wrapped = not isinstance(output, Record) and isinstance(value, dict) and value.keys() == {"value"}
        return value["value"] if is_wrapped else value
    known = {"text": text, "tokens": tokens, "usd": usd}
    return {name: known[name] for name in output.fields} if isinstance(output, Record) else text


def _messages(fields: dict[str, Any]) -> list[Any]:
    system = [{"role": "system", "content": plain.as_text(fields["system"])}] if fields.get("system") else []
    content = {name: part for name, part in fields.items() if name not in _NOT_CONTENT}
    if content.keys() == {"messages"} and isinstance(content["messages"], list):
        return [*system, *content["messages"]]
    prompt = content["prompt"] if content.keys() == {"prompt"} else content
    return [*system, {"role": "user", "content": plain.as_text(prompt)}]


def _is_structured(output: Data) -> bool:
    if isinstance(output, Record):
        return not (output.fields.get("text") == TEXT and output.fields.keys() <= {"text", "tokens", "usd"})
    return output not in (TEXT, ANY)


def _is_fully_typed(data: Data) -> bool:
    return data != ANY and all(map(_is_fully_typed, parts(data)))
