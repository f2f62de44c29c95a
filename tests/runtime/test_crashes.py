import os
import subprocess
import sys

import pytest

pytestmark = pytest.mark.skipif(os.name == "nt", reason="it forks")


def crash(pytestconfig, *arguments):
    script = pytestconfig.rootpath / "tests" / "support" / "crashes.py"
    done = subprocess.run(
        [sys.executable, script, *map(str, arguments)], capture_output=True, text=True, timeout=300
    )
    assert done.returncode == 0, done.stdout[-500:] + done.stderr


@pytest.mark.parametrize("first_seed", [0, 1000, 2000, 3000])
def test_a_run_survives_being_killed_at_any_point(pytestconfig, first_seed):
    crash(pytestconfig, "kill", first_seed, 50)


def test_a_run_survives_a_full_disk_and_a_torn_write(pytestconfig):
    crash(pytestconfig, "disk", 0, 40)
