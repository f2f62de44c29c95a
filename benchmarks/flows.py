"""How long `ain explore` takes on flows, as a whole process. Exits with 1 if a target is missed."""

from __future__ import annotations

import sys
import tempfile
from pathlib import Path

from measure import AIN, ROOT, Table, best_of

OK = "ok: "


def long_flow(stages: int, *, budget: str, window: str = "") -> str:
    """A chain with retries, which has a race after its first third and a supervisor after its second."""
    lines = [
        "flow Long {",
        "  input s0: Text",
        "  output result: Text",
        f"  budget {{ {budget} }}",
        '  agent Fast = Worker(model: "fast")',
        '  agent Strong = Worker(model: "strong")',
    ]
    for n in range(1, stages + 1):
        call = f"{'Strong' if n % 5 == 0 else 'Fast'}.run(s{n - 1})"
        if n == stages // 3:
            lines.append(f"  stage s{n} = race {{ Fast.run(s{n - 1})  Strong.run(s{n - 1}) }}")
        elif n == 2 * stages // 3:
            lines.append(f"  supervise {{ max_restarts: 3  {window}  stage s{n} = {call} }}")
        else:
            lines.append(f"  stage s{n} = {call}  retry: {{ attempts: 3, backoff: 1s }}")
    return "\n".join([*lines, f"  s{stages} -> result", "}"])


def main() -> int:
    table = Table()
    for folder in ("flows", "patterns", "field-bugs"):
        paths = sorted(
            each for each in (ROOT / "examples" / folder).iterdir() if each.suffix in (".flow", ".ain")
        )
        # A faulty example that does not compile prints only to standard error.
        timing, path = max((best_of([*AIN, "explore", each], ""), each) for each in paths)
        table.seconds(
            f"The slowest of the {len(paths)} in `examples/{folder}`: `{path.name}`", timing, under=1
        )
    with tempfile.TemporaryDirectory() as scratch:
        for title, source, under in [
            ("a budget that is ample", long_flow(30, budget="usd: 2"), 10),
            ("a budget that can run out", long_flow(30, budget="usd: 0.30, tokens: 150_000"), 10),
            (
                "a restart window, so that any budget can run out",
                long_flow(30, budget="usd: 2", window="window: 60s"),
                10,
            ),
            ("the same, with 100 stages", long_flow(100, budget="usd: 5", window="window: 60s"), None),
        ]:
            path = Path(scratch) / "long.flow"
            path.write_text(source, "utf-8")
            what = (
                f"30 stages with retries, a race and a supervisor: {title}" if under else title.capitalize()
            )
            table.seconds(what, best_of([*AIN, "explore", path], OK, repeats=2 if under else 1), under)
    return table.exit_status


if __name__ == "__main__":
    sys.exit(main())
