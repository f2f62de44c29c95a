from decimal import Decimal

import jsonschema
import pytest

from ainet.handlers.outputs import checker, data_type
from ainet.handlers.web.schemas import schema_of

TYPES = "type Verdict = Approve | Reject { why: Text }\ntype Page = { cites: List<Text>, verdict: Verdict }"
APPROVE = {"kind": "Approve"}


@pytest.mark.parametrize(
    ("written", "value", "fault"),
    [
        ("Nat", 0, None),
        ("Nat", -1, "the value is a negative number, not Nat"),
        ("Nat", True, "the value is a Boolean, not Nat"),
        ("Int", Decimal("1.5"), "the value is a fraction, not Int"),
        ("Float", Decimal("1.5"), None),
        ("Float", 1, None),
        ("Bool", 1, "the value is a number, not Bool"),
        ("Unit", None, None),
        ("Text", None, "the value is null, not Text"),
        ("List<Text>", "ab", "the value is a text, not a list"),
        ("Any", [{}], None),
        ("Unknown", 1, None),
        ("List<", 1, None),
        ("Page", {"cites": ["a"], "verdict": APPROVE}, None),
        ("Op.Response", {"cites": ["a", 2], "verdict": APPROVE}, "`cites[1]` is a number, not Text"),
        ("Page", {"cites": [], "verdict": {"kind": "Reject"}}, "`verdict.why` is missing"),
        ('OneOf<"a", Nat>', "a", None),
        ('OneOf<"a", Nat>', "b", 'the value is not of the type OneOf<"a", Nat>'),
    ],
)
def test_the_checker_names_the_fault_and_the_schema_agrees(calls, written, value, fault):
    program = calls.program("Page", types=TYPES)
    assert checker(program, written)(value) == fault
    schema = schema_of(data_type(program, written))
    assert jsonschema.Draft202012Validator(schema).is_valid(value) == (fault is None)


def test_a_record_may_have_more_fields_but_a_model_is_asked_for_none(calls):
    assert checker(calls.program(), "{a: Nat}")({"a": 1, "b": 2}) is None
    assert schema_of(data_type(calls.program(), "{a: Nat}"))["additionalProperties"] is False


@pytest.mark.parametrize("value", [0.5, Decimal("NaN"), Decimal("Infinity")])
def test_only_an_exact_finite_number_is_a_float(calls, value):
    assert checker(calls.program(), "Float")(value)
