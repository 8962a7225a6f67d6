from pathlib import Path

import pytest

from doe.design import document, template
from doe.design.source import SHIPPED, locate, read_design, study_folder
from doe.errors import InputError
from doe.planning import make_plan

HEAD = "trial: t.py:f\nresponse: y\n"
BASE = HEAD + "factors:\n  a: [1, 2]\n"
COMMAND = "response: y\nfactors:\n  a: [1, 2]\n  b: [off, on]\n"


@pytest.mark.parametrize(
    ("typed", "received"),
    [
        ("[off, on]", [False, True]),
        ("[No, Yes]", [False, True]),
        ("[on, off]", [True, False]),
        ("[no, batch]", ["no", "batch"]),
        ("['off', 'on']", ["off", "on"]),
        ("[n, y]", ["n", "y"]),
        ("[1e-3, 010]", [0.001, 10]),
        ("[null, 0.5]", [None, 0.5]),
        ("[false, 0, 1]", [False, 0, 1]),
        ("[[64], [64, 64]]", [[64], [64, 64]]),
        ("[2024-01-01, 1:30]", ["2024-01-01", "1:30"]),
    ],
)
def test_levels_reach_the_trial_as_documented(design_of, typed, received):
    factor = design_of(f"{HEAD}factors:\n  a: {typed}\n").factors["a"]
    assert repr([factor.parameters(level)["a"] for level in factor.levels]) == repr(received)
    assert len(set(factor.levels)) == len(received)


def test_a_fixed_on_is_a_boolean_and_a_fixed_no_is_text(design_of):
    design = design_of(BASE + "fixed: {p: on, q: no, r: 'off', s: {t: off}}")
    assert design.fixed == {"p": True, "q": "no", "r": "off", "s": {"t": False}}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (BASE + "replicate: 3", r"d.yaml:5: unknown key 'replicate'. Did you mean 'replicates'\?"),
        (BASE + "  a: [3, 4]", "d.yaml:5: the key 'a' is repeated"),
        (BASE + "  b: [1, 1.0]", "d.yaml:5: the levels 1 and 1.0 of 'b' are the same"),
        (BASE + "  b: 1, 2", "needs two or more levels"),
        (BASE + "  seed: [1, 2]", "'seed' is reserved"),
        (BASE + "\tb: [1, 2]", "d.yaml:5: .*not tabs"),
        (BASE + "  b: [1, 2", "not valid YAML"),
        (BASE + "  b: [1,\xa02]", "d.yaml:5: .*no-break space"),
        (BASE + "  b: [1e−3, 1]", "d.yaml:5: .*minus sign"),
        (BASE + "  b: [{x: 1}, {x: 2}]", "Give each such level a name"),
        (BASE + "  b: {levels: [0, 1], log: true}", "must be positive"),
        (BASE + "  m: {p: {a: 1}, q: {a: 3}}", "'a' and 'm' both set 'a'"),
        (BASE + "fixed: {a: 1}", "both a factor and fixed"),
        (BASE + "fixed: {x: !!python/name:math.pi ''}", "tag .* is not supported"),
        (BASE + "replicates: 2.5", "whole number"),
        (BASE + "replicates: 0", "whole number"),
        (BASE + "seeds: pared", "Did you mean 'paired'"),
        (BASE + "timeout: soon", "a time such as"),
        (BASE + "slurm: {walltime: 60}", "with its unit"),
        (BASE + "replicates: 500001", "1,000,002 runs"),
        (HEAD + "factors:\n" + "".join(f"  f{i}: [1, 2]\n" for i in range(200)), r"10\^60 runs"),
        (BASE + "fixed: &loop {x: *loop}", "expands to more than"),
        (
            "x0: &x0 [1]\n" + "".join(f"x{i + 1}: &x{i + 1} [*x{i}, *x{i}]\n" for i in range(28)),
            "expands to more than",
        ),
        ("[" * 200 + "]" * 200, "30 layers"),
        ("", "needs either 'trial"),
        ("- a\n- b", "'name: value' lines"),
        (BASE.replace("response: y\n", ""), "needs a 'response'"),
        (BASE.replace("t.py:f", "t.py"), "'file.py:function'"),
        (COMMAND + "command: t {a}", r"d.yaml:4: the command never uses \{b\}"),
        (COMMAND + "command: t {a} {--b}\nreplicates: 2", r"never uses \{seed\}"),
        (COMMAND + "command: t {a} --b {b}", "type=bool"),
        (COMMAND + "command: t {a} --b={b}", "type=bool"),
        (COMMAND + "command: t {--a} {--b}", "'a' must be off or on"),
        (COMMAND + "command: t {a} {--b} {sed}", "Did you mean 'seed'"),
        (COMMAND + "command: t {a} {--b} | tee log", "without a shell"),
        (COMMAND + "command: t {a} {--b}\nmetrics: {regex: {y: 'y'}}", "one group"),
        (COMMAND + "command: t {a} {--b}\nmetrics: {file: m.json}", "never uses"),
        (BASE + "tuning: {grid: {a: [1, 2]}, minimise: v}", "cannot be set both"),
        (BASE + "tuning: {grid: {s: [1, 2]}, minimise: v, where: {a: 3}}", "no cell matches"),
        (BASE + "controls: {factors: {a: [1]}}", "very parameters of a cell"),
    ],
    ids=lambda value: value[-30:],
)
def test_a_broken_design_is_refused_with_its_cause(design_of, text, message):
    with pytest.raises(InputError, match=message):
        make_plan(design_of(text), {})


def test_a_missing_seed_can_be_waived(design_of):
    assert (
        design_of(COMMAND + "command: t {a} {--b}\nreplicates: 2\nunseeded: true").replicates == 2
    )


def test_windows_line_ends_a_byte_order_mark_and_merge_keys_are_read(design_of):
    clean = design_of(HEAD + "factors:\n  m: {p: {x: 1, z: 2}, q: {x: 3, z: 2}}\n")
    text = HEAD + "factors:\n  m:\n    p: &p {x: 1, z: 2}\n    q: {<<: *p, x: 3}\n"
    Path("d.yaml").write_text(text, encoding="utf-8-sig", newline="\r\n")
    assert read_design(Path("d.yaml")) == clean


@pytest.mark.parametrize(("typed", "seconds"), [(90, 90), ("1.5h", 5400), ("1-00:01:00", 86460)])
def test_times_take_units(design_of, typed, seconds):
    assert design_of(f"{BASE}timeout: {typed}").timeout == seconds


def test_overrides_are_stored_so_that_they_read_back_the_same(design_of):
    text = BASE + "  b: [off, on]\n  c: ['no', 'yes']\n  d: [1, 2]\nfixed: {e: '1e-3', f: 1e-9}"
    design = design_of(text, "replicates=5", "g=on", "a=[3, 4]", "d=7")
    assert design.fixed == {"e": "1e-3", "f": 1e-9, "g": True, "d": 7}
    assert (design.replicates, design.factors["a"].levels) == (5, (3, 4))
    assert design_of(design.text) == design


def test_an_overridden_parameter_names_another_study():
    file = Path("x/d.yaml")
    assert study_folder(file, ["replicates=5"]) == Path("results/d")
    assert study_folder(file, ["z=1", "replicates=5", "epochs=1"]) == Path("results/d@epochs=1,z=1")
    assert study_folder(file, ["data=../a"]).parent == Path("results")


def test_shipped_designs_and_examples_can_be_planned(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    examples = [p for p in SHIPPED.parent.glob("examples/*/*.yaml") if p.name != "config.yaml"]
    for file in [locate(path.stem) for path in SHIPPED.glob("*.yaml")] + examples:
        assert make_plan(read_design(file), {}).runs


def test_python_values_survive_being_written_as_yaml():
    value = {"a": ["on", "1e-3", "", "a: b", "null", "é\n", 1e-20, None, True, float("inf")]}
    assert repr(document.load(document.dump(value), "").value) == repr(value)


@pytest.mark.parametrize(
    ("arguments", "on", "off"),
    [
        (["{--use-x}"], ["--use-x"], []),
        (["{use_x?-a:-b}"], ["-a"], ["-b"]),
        (["--x={use_x?1:}"], ["--x=1"], ["--x="]),
        (["m.x={use_x}"], ["m.x=true"], ["m.x=false"]),
    ],
)
def test_booleans_become_flags_or_words(arguments, on, off):
    assert template.render(arguments, {"use_x": True}) == on
    assert template.render(arguments, {"use_x": False}) == off


def test_a_level_stays_one_argument_whatever_it_holds():
    values = {"a": "two words; {b} $HOME", "b": "", "c": [1, 2]}
    rendered = template.render(["{a}", "{b}", "c={c}", "{{b}}"], values)
    assert rendered == ["two words; {b} $HOME", "", "c=[1,2]", "{b}"]
