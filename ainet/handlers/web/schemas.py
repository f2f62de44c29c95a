"""A type of data as the JSON Schema that a model is asked to follow."""

from __future__ import annotations

from typing import Any

from ainet_types.types.data import Basic, Data, Exactly, ListOf, OneOf, Record

_JSON_TYPES = {"Unit": "null", "Bool": "boolean", "Text": "string", "Int": "integer", "Float": "number"}


def schema_of(data: Data) -> dict[str, Any]:
    """Its objects are closed, as a model's strict mode demands, although a record may have more fields."""
    match data:
        case Basic("Any"):
            return {}
        case Basic("Nat"):
            return {"type": "integer", "minimum": 0}
        case Basic():
            return {"type": _JSON_TYPES[data.name]}
        case Exactly():
            return {"type": "string", "enum": [data.text]}
        case ListOf():
            return {"type": "array", "items": schema_of(data.item)}
        case Record():
            fields = {name: schema_of(part) for name, part in data.items}
            return {
                "type": "object",
                "properties": fields,
                "required": list(fields),
                "additionalProperties": False,
            }
        case OneOf():
            return {"anyOf": list(map(schema_of, data.options))} if data.options else {"not": {}}
