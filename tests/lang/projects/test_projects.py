import json

import pytest

import ainet

MANIFEST = '[package]\nname = "app"\n[dependencies]\nainet-std = "0.1"\nmy-tools = { path = "../tools" }\n'
FILES = {
    "app/ainet.toml": MANIFEST,
    "app/src/main.ain": "import my_tools\nimport agents.double\n"
    "net budget unbounded { Double(Fetch(1, Http)) }",
    "app/src/agents/double.ain": "import main\nagent Double(n: ?Nat, out: !Nat)\n"
    "rule Double(n) <> x => 2 * x",
    "tools/ainet.toml": '[package]\nname = "tools"\n',
    "tools/src/lib.ain": """effect Http { input Nat  output Nat  outcomes { 21 } }
effect Unused { input Nat  output Nat }
agent Fetch(page: ?Nat, http: !Http, out: !Nat)
rule Fetch(page, http) <> n => http.call(n)
net { "a demonstration, which importers do not get" }""",
}


@pytest.fixture
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def write(**changed):
        for name, text in (FILES | changed).items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_bytes(text.encode())
        return "app"

    return write


@pytest.mark.parametrize("path", ["app", "app/ainet.toml", "app/src/main.ain"])
def test_a_project_is_named_by_its_folder_its_manifest_or_its_main_file(project, path):
    project()
    assert ainet.run(path, simulate=True).terms() == {"result": "Result(42)"}


def test_check_lists_the_effects_that_each_package_asks_for(project, ain, monkeypatch):
    monkeypatch.chdir(project())
    status, out, _ = ain("check")
    assert status == 0
    assert out.splitlines()[-2:] == ["effects of app: `Http`", "effects of tools: `Http`"]


def test_the_source_map_is_the_same_on_every_machine(project, tmp_path):
    text = ainet.dumps(tmp_path / project())
    assert text == ainet.dumps("app")
    sources = {rule["meta"]["source"] for rule in json.loads(text)["rules"] if not rule.get("implicit")}
    assert sources == {"src/agents/double.ain:3:6", "tools/src/lib.ain:4:6"}


def test_a_trace_names_the_file_and_line_of_each_rule(project, ain):
    stuck = (
        FILES["app/src/agents/double.ain"].replace("2 * x", "2 div (x - 21) * 0 * x").replace("!Nat", "!Int")
    )
    status, out, _ = ain("explore", project(**{"app/src/agents/double.ain": stuck}))
    assert status == 1
    assert "Fetch >< Result(1) (lib.ain, line 4)" in out
    assert "double.ain, line 3" in out


def test_files_as_windows_saves_them_mean_the_same(project):
    project(**{name: "\ufeff" + text.replace("\n", "\r\n") for name, text in FILES.items()})
    assert ainet.run("app", simulate=True).terms() == {"result": "Result(42)"}


@pytest.mark.parametrize(("plain", "pasted"), [(" ", "\u00a0"), ('"', "\u201c")])
def test_a_pasted_character_in_the_manifest_is_named(project, plain, pasted):
    project(**FILES | {"app/ainet.toml": MANIFEST.replace(plain, pasted, 1)})
    with pytest.raises(ainet.InputError, match=f"U\\+{ord(pasted):04X}"):
        ainet.load("app")


@pytest.mark.parametrize(
    ("name", "text", "code", "line"),
    [
        ("app/ainet.toml", MANIFEST.replace('"app"', "app"), "E-PROJECT-01", 2),
        ("app/ainet.toml", MANIFEST.replace("name", "nmae"), "E-PROJECT-01", 2),
        ("app/ainet.toml", MANIFEST.replace("../tools", "../gone"), "E-PROJECT-02", 5),
        ("app/ainet.toml", MANIFEST.replace('{ path = "../tools" }', '"1.0"'), "E-PROJECT-02", 5),
        ("app/ainet.toml", MANIFEST.replace('"0.1"', '"2"'), "E-PROJECT-02", 4),
        ("tools/ainet.toml", '[package]\nname = "app"', "E-PROJECT-02", 2),
        ("app/src/main.ain", "\nimport agents.duble", "E-IMPORT-01", 2),
        ("tools/src/lib.ain", "\n\nagent (", "E-SYNTAX-01", 3),
    ],
)
def test_a_faulty_project_is_refused_at_its_place(project, name, text, code, line):
    with pytest.raises(ainet.InputError) as error:
        ainet.load(project(**{name: text}))
    [found] = error.value.diagnostics
    assert (found.code, found.file, found.line) == (code, name, line)


def test_a_package_keeps_the_librarys_meaning_of_a_name_that_another_redefines(project):
    changed = {
        "tools/src/lib.ain": "let smaller(a, b) = min(a, b)",
        "app/src/main.ain": "import my_tools  let min(a, b) = 9  net { smaller(1, 2) + min(1, 2) }",
    }
    assert ainet.run(project(**changed)).terms() == {"result": "Result(10)"}


def test_an_output_never_overwrites_an_imported_file(project, ain):
    assert ain("compile", project(), "-o", "tools/src/lib.ain")[0] == 2
    assert ainet.run("app", simulate=True).status == "done"
