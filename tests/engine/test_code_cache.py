import os

import pytest

import ainet
from ainet.testing import families
from ainet_impl.native import code_cache, compiler


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("AINET_CACHE_DIR", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def compilations(monkeypatch):
    """Runs a net as a new process would, and says how often it had to compile."""
    real, calls = compiler._compile, []
    monkeypatch.setattr(compiler, "_compile", lambda *code, **how: calls.append(code) or real(*code, **how))

    def run(document=None):
        calls.clear()
        compiler.machine_code.cache_clear()
        assert ainet.run(document or families.countdown(10_000)).status == "done"
        return len(calls)

    return run


def test_code_is_compiled_once_for_each_rule_set(cache, compilations):
    assert [
        compilations(),
        compilations(families.countdown(20_000)),
        compilations(families.fibonacci(16)),
    ] == [1, 0, 1]
    assert [path.suffix for path in cache.iterdir()] == [".ainet-code"] * 2
    assert os.name != "posix" or cache.stat().st_mode & 0o077 == 0


def test_another_processor_or_llvm_gets_its_own_code(cache, compilations, monkeypatch):
    compilations()
    monkeypatch.setattr(compiler.llvmlite, "__version__", "0")
    assert compilations() == 1
    triple, _, _ = compiler._host()
    monkeypatch.setattr(compiler, "_host", lambda: (triple, "generic", ""))
    assert compilations() == 1


@pytest.mark.parametrize(
    "damage",
    [lambda entry: b"", lambda entry: entry[:-9], lambda entry: entry[:99] + b"\xcc" * 40 + entry[139:]],
)
def test_a_damaged_entry_is_rebuilt(cache, compilations, damage):
    compilations()
    [entry] = cache.iterdir()
    entry.write_bytes(damage(entry.read_bytes()))
    assert [compilations(), compilations()] == [1, 0]


def test_an_entry_under_another_name_or_of_another_user_is_not_run(cache, monkeypatch):
    code_cache.store("one", b"code")
    code_cache._path("other").write_bytes(code_cache._path("one").read_bytes())
    assert (code_cache.load("one"), code_cache.load("other")) == (b"code", None)
    monkeypatch.setattr(os, "getuid", lambda: 54_321, raising=False)
    assert code_cache.load("one") is None


def test_a_cache_that_cannot_be_written_is_only_slower(cache, compilations):
    cache.write_text("a file is in the way")
    assert [compilations(), compilations()] == [1, 1]


def test_the_cache_stays_small_and_leaves_other_files_alone(cache, monkeypatch):
    monkeypatch.setattr(code_cache, "MOST_ENTRIES", 4)
    cache.mkdir()
    (cache / "notes.txt").write_text("mine")
    for number in range(20):
        code_cache.store(str(number), b"code")
    assert (cache / "notes.txt").exists()
    assert len(list(cache.iterdir())) <= 5
