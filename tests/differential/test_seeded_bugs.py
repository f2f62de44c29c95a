import pytest
from seeded_bugs import BUGS, cases_to_catch


@pytest.mark.parametrize("bug", BUGS)
def test_the_fuzzer_catches(bug):
    assert cases_to_catch(bug)
