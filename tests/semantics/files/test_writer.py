import json

import jsonschema
import pytest
from hypothesis import given
from nets import EXAMPLES, ROOT

import ainet
from ainet.testing.build import cell, program
from ainet.testing.families import chain
from ainet.testing.strategies import arbitrary_programs
from ainet_semantics.files.writer import fingerprint

VALIDATOR = jsonschema.Draft202012Validator(json.loads(json.dumps(ainet.json_schema())))


@given(arbitrary_programs())
def test_what_is_written_fits_the_schema_and_loads_as_the_same_program(document):
    loaded = ainet.load(document)
    text = ainet.dumps(loaded)
    VALIDATOR.validate(json.loads(text))
    assert fingerprint(ainet.loads(text)) == fingerprint(loaded)
    assert ainet.dumps(ainet.loads(text)) == text


@pytest.mark.parametrize("path", sorted(EXAMPLES.glob("*.json")), ids=lambda path: path.stem)
def test_writing_loses_nothing(path):
    assert json.loads(ainet.dumps(ainet.load(path))) == json.loads(path.read_bytes())


def test_long_numbers_are_written_exactly():
    text = '{"version":1,"meta":[%s,0.%s1],"net":{}}' % ("9" * 5000, "3" * 50)  # noqa: UP031
    assert "".join(ainet.dumps(ainet.loads(text)).split()).startswith('{"meta":' + text[20:-10])


def test_the_published_schema_is_current():
    VALIDATOR.check_schema(VALIDATOR.schema)
    assert json.loads((ROOT / "docs/net.schema.json").read_bytes()) == VALIDATOR.schema


@pytest.mark.parametrize(
    "document",
    [
        {"version": 2, "net": {}},
        {"version": 1},
        {"version": 1, "net": {"cels": []}},
        {"version": 1, "agents": {"A": {"ports": []}}, "net": {}},
        {"version": 1, "effects": {"f": {"outcomes": [{}]}}, "net": {}},
        program(cell("Result result", value={"+": [1]})),
        program(cell("Result result", value=[{"plus": [1, 2]}])),
    ],
)
def test_the_schema_and_the_loader_refuse_the_same_shapes(document):
    assert not VALIDATOR.is_valid(document)
    with pytest.raises(ainet.InputError):
        ainet.load(document)


def test_the_fingerprint_ignores_only_what_a_replay_does_not_need():
    def of(document):
        return fingerprint(ainet.load(document))

    text = json.dumps(chain(2))
    same = [
        chain(2, "ab"),
        chain(2) | {"meta": 1, "effects": {"call": {}}},
        json.loads(text.replace("e0", "other")),
    ]
    assert {of(document) for document in same} == {of(chain(2))}
    assert of(json.loads(text.replace('"+"', '"-"'))) != of(chain(2))
    assert of(json.loads(text.replace('"value": 0', '"value": false'))) != of(chain(2))
