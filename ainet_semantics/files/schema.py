"""The JSON Schema of `net.json`. It covers shape; only the loader checks names and wires."""

from __future__ import annotations

from typing import Any

import msgspec

from ..ir.document import FORMAT_VERSION, Document
from ..ir.expressions import OPERAND_COUNTS

_EXPRESSION = {"$ref": "#/$defs/Expression"}


def json_schema() -> dict[str, Any]:
    schema = msgspec.json.schema(Document)
    definitions = schema["$defs"]
    definitions["Document"]["properties"]["version"] = {"const": FORMAT_VERSION}
    definitions["Agent"]["properties"]["ports"]["minItems"] = 1
    definitions["Outcome"]["oneOf"] = [{"required": ["ok"]}, {"required": ["error"]}]
    definitions["Expression"] = _expression()
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", "title": "Ainet net.json", **schema}


def _expression() -> dict[str, Any]:
    operators = {
        name: {"type": "array", "items": _EXPRESSION}
        | ({"minItems": count, "maxItems": count} if count else {})
        for name, count in OPERAND_COUNTS.items()
    }
    return {
        "title": "Expression",
        "description": "A scalar, a list of expressions, or an object with one key.",
        "items": _EXPRESSION,
        "properties": {
            "var": {"type": "string"},
            "record": {"type": "object", "additionalProperties": _EXPRESSION},
            **operators,
        },
        "additionalProperties": False,
        "minProperties": 1,
        "maxProperties": 1,
    }
