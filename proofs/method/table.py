"""The table of results in docs/theory.md."""

from __future__ import annotations

from collections.abc import Mapping

from .results import Result, Tie


def table(claims: Mapping[str, Mapping[str, Result | Tie]]) -> str:
    rows = ["| Claim | Statement | Label | False without |", "|---|---|---|---|"]
    for claim, contents in claims.items():
        title = f"[{claim.replace('_', ' ')}](../proofs/claims/{claim}.py)"
        for result in (each for each in contents.values() if isinstance(each, Result)):
            net = f" by [{result.net}](../proofs/nets/{result.net})" if result.net else ""
            rows.append(f"| {title} | {result.statement} | {result.label}{net} | {'; '.join(result.needs)} |")
            title = ""
    return "\n".join(rows)
