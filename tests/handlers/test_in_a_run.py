import json

from real import stored

FLOW = """
flow Ask {
  input question: Text
  output answer: Text
  budget { usd: 0.1, tokens: 20_000 }
  agent M = Model(model: "fast")
  stage said = M.answer(question)  retry: { attempts: 2 }
  said -> answer
}
"""
CONFIG = '[handlers.LLM]\nkind = "model"\nurl = "{}"\nmodel = "m"\nkey_env = "TEST_KEY"\n'
PRICE = "prices.m = { input = 1, output = 2 }"


def test_a_flow_waits_out_a_429_pays_once_and_logs_no_credential(ain, calls, serve, saved, tmp_path):
    usage = {"prompt_tokens": 100, "completion_tokens": 10}
    server = serve(
        (429, {"Retry-After": "1"}, calls.secret.encode()),
        {"choices": [{"message": {"content": f"I got {calls.secret}"}}], "usage": usage},
    )
    saved(CONFIG.format(server.url) + PRICE, "ainet.toml")
    log = tmp_path / "run.ainlog"
    status, out, errors = ain(
        "run", saved(FLOW, "a.flow"), "--log", log, "--input", "question=Why?", "--json"
    )
    assert status == 0, out + errors
    assert "I got [credential]" in out
    assert json.loads(out)["cost"]["usd"] == 0.00012
    assert server.seen[1].at - server.seen[0].at >= 0.99
    assert calls.secret.encode() not in stored(log)


def test_a_missing_price_stops_a_run_before_any_call(ain, calls, serve, saved, tmp_path):
    server = serve(b"")
    saved(CONFIG.format(server.url), "ainet.toml")
    status, _, errors = ain(
        "run", saved(FLOW, "a.flow"), "--log", tmp_path / "log", "--input", "question=Why?"
    )
    assert (status, "E-HANDLER-02" in errors, server.seen) == (2, True, [])
