"""`doe.run` on an undisturbed study."""

import functools
import gzip
import json
import random
import shutil
import subprocess
import sys

import numpy as np
import pytest

import doe
from doe.errors import InputError
from doe.study import open_study
from doe.trials.notebook import function_spec


def test_a_study_is_run_once_grows_and_can_be_moved(project):
    assert project.run() == 0
    assert project.out.splitlines()[-1] == "Next: python -m analysis.effects results/d"
    for row in project.study().table().itertuples():
        assert row.y == row.a + 10 * row.b + random.Random(row.seed).random()
    header = "id,role,a,b,replicate,block,run_order,seed,status,y"
    assert project.lines("results/d/runs.csv")[0] == header
    assert not project.study().replicates_added

    assert project.run() == 0
    assert "Nothing to do" in project.out
    assert len(project.lines()) == 8

    project.run("--set", "replicates=3")
    assert len(project.lines()) == len(set(project.lines())) == 12
    project.run()  # back to two replicates: the third stays in the table
    (project.path / "train.py").unlink()
    moved = open_study(shutil.move("results/d", "elsewhere"))
    assert (len(moved.table()), moved.first_planned_replicates, moved.replicates_added) == (
        12,
        2,
        True,
    )


def test_results_do_not_depend_on_the_number_of_jobs(project):
    project.write(
        "train.py",
        """
        import os, random, numpy as np
        AT_IMPORT = np.random.rand()
        def run(a, b):
            assert os.environ["OMP_NUM_THREADS"] == "1"
            return AT_IMPORT + random.random() + np.random.rand() + hash("text") % 7
        """,
    )
    assert project.run() == project.run("--out", "results/three", jobs=3) == 0
    assert project.results() == project.results("three")
    assert len({metrics["y"] for metrics in project.results().values()}) == 8


def test_torch_is_seeded_even_if_the_trial_imports_it_late(project):
    project.write(
        "train.py",
        """
        def run(a, b):
            import torch
            return {"y": torch.tensor(torch.initial_seed()), "threads": torch.get_num_threads()}
        """,
    )
    project.run()
    table = project.study().table()
    assert table["y"].tolist() == table["seed"].tolist()
    assert set(table["threads"]) == {1}


def test_a_record_keeps_what_the_trial_gave_and_no_secret(project, monkeypatch):
    monkeypatch.setenv("HUB_TOKEN", "made-up-secret")
    project.write(
        "train.py",
        """
        import os, numpy as np
        def run(a, b, device, out_dir, progress, depth=3, login=os.environ["HUB_TOKEN"]):
            progress(0.5)
            assert out_dir.is_dir() and device == "cpu"
            if a == 2:
                raise ValueError(f"{login} was rejected")
            return {"y": np.float32(2), "val": {"loss": np.nan}, "a": 7, "form": "eager",
                    "curve": np.array([[1, np.inf]])}
        """,
    )
    project.run()
    record = next(record for record in project.study().records if record.ok)
    assert record.metrics == {"y": 2, "val.loss": None, "a": 7}
    assert (record.lists, record.text) == ({"curve": [[1, None]]}, {"form": "eager"})
    assert record.parameters["depth"] == 3
    assert set(project.study().table().dropna(subset="y")["a"]) == {1}
    for path in project.path.glob("results/d/runs/*.json"):
        assert "made-up-secret" not in path.read_text()
        json.loads(path.read_text(), parse_constant=pytest.fail)


def test_files_that_a_trial_leaves_open_are_whole_when_the_study_ends(project):
    project.write(
        "train.py",
        """
        import atexit, gzip
        PACKED = gzip.open("packed.gz", "wt")
        class Log:
            file = open("plain", "w")
        atexit.register(print, "end", file=Log.file, flush=True)
        def run(a, b):
            return PACKED.write("x") + Log.file.write("x")
        """,
    )
    project.run()
    assert project.lines("plain") == ["x" * 8 + "end"]
    assert gzip.decompress((project.path / "packed.gz").read_bytes()) == b"x" * 8


def test_runs_made_under_other_settings_stay_out_of_the_table(project):
    project.run()
    first = project.results()
    project.run("--set", "scale=2")
    assert project.results() == first
    assert not project.results("d@scale=2").keys() & first.keys()
    project.append("d.yaml", "fixed: {scale: 2}")
    project.run()
    assert project.results() == project.results("d@scale=2")
    assert len(project.study().stored) == 16

    assert project.run("--out", "results/d", "--set", "trial=other.py:run") == 2
    assert "another trial" in project.err
    assert project.study().design.trial == "train.py:run"


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("def run(a, bb): ...", "d.yaml:4: the trial has no parameter 'b'. Did you mean 'bb'?"),
        ("def run(a, b, c): ...", "d.yaml:1: the trial needs 'c'."),
        ("def rum(a, b): ...", "d.yaml:1: train has no function 'run'. Did you mean 'rum'?"),
        ("import nothing_of_the_kind", "d.yaml:1: train.py cannot be imported: ModuleNotFound"),
        ("raise SystemExit(2)", "d.yaml:1: train.py exits when it is imported"),
        ("def run(a, b): ...\nrun.check = lambda a: a == 1 or open('data')", "d.yaml:1: [Errno 2]"),
    ],
)
def test_a_trial_that_cannot_run_the_design_is_bad_input(project, code, message):
    project.write("train.py", code)
    assert project.run() == 2
    assert project.err.startswith(message)
    assert len(project.err.splitlines()) == 1
    assert not (project.path / "results").exists()


def test_text_that_sounds_false_is_not_passed_to_a_boolean(project):
    project.write("train.py", "def run(a, b, shuffle=True): ...")
    assert project.run("--set", "shuffle=no") == 2
    assert "would count as true" in project.err


def test_a_folder_with_the_users_own_files_is_left_alone(project):
    project.write("mine/runs.csv", "precious")
    assert project.run("--out", "mine") == 2
    assert project.lines("mine/runs.csv") == ["precious"]


def test_a_repository_with_its_own_models_and_analysis_works_from_the_console_script(project):
    project.write("models/net.py", "SIZE = 5")
    project.write("analysis/__init__.py", "OFFSET = 2")
    project.write(
        "src/fit.py",
        """
        from models.net import SIZE
        def run(a, b):
            from analysis import OFFSET
            return SIZE + OFFSET
        """,
    )
    script = "import sys, doe.cli; sys.exit(doe.cli.main())"
    arguments = ["run", "d.yaml", "--out", "results/d", "--set", "trial=src.fit:run", "-j1"]
    subprocess.run([sys.executable, "-P", "-c", script, *arguments], check=True)
    assert set(project.study().table()["y"]) == {7}
    assert set(project.study().records[0].code) == {
        "src/fit.py",
        "models/net.py",
        "analysis/__init__.py",
    }


def test_edited_code_needs_a_decision_and_old_records_stay(project):
    project.write("helper.py", "GAIN = 1")
    project.write(
        "train.py",
        """
        import helper
        def run(a, b, out_dir):
            (out_dir / "checkpoint").touch(exist_ok=False)
            return helper.GAIN
        """,
    )
    project.run()
    project.write("helper.py", "GAIN = 22")
    assert project.run("--set", "replicates=3") == 2
    assert "helper.py changed after 8" in project.err
    assert project.study().design.replicates == 2

    assert project.run("--set", "replicates=3", "--keep-stale") == 0
    assert sorted(project.study().table()["y"]) == [1] * 8 + [22] * 4
    assert project.study().mixed_code == ["helper.py"]

    assert project.run("--set", "replicates=3", "--redo-stale") == 0
    assert project.study().table()["y"].tolist() == [22] * 12
    assert len(list(project.path.glob("results/d/runs/old/*.json"))) == 8


def test_a_mistyped_response_does_not_throw_finished_runs_away(project):
    project.write("train.py", "def run(a, b): return {'y': 1, 'accuracy': 2}")
    project.run()
    assert project.run("--set", "response=acuracy") == 2
    assert "Did you mean 'accuracy'?" in project.err
    assert len(project.results()) == 8


def test_text_that_looks_like_a_formula_is_inert_in_the_csv_file(project):
    project.write("train.py", "def run(a, b): return 1")
    project.run("--out", "results/d", "--set", "a=['=1+1', -2]")
    assert {line.split(",")[2] for line in project.lines("results/d/runs.csv")[1:]} == {
        "'=1+1",
        "-2",
    }
    assert set(project.study().table()["a"]) == {"=1+1", -2}


def test_the_last_runs_start_longest_first(project):
    project.append("train.py", "run.cost = lambda a, b: a + 2 * b")
    project.run("--set", "replicates=1", jobs=2)
    table = project.study().table()
    assert (table["a"] + 2 * table["b"]).tolist() == [4, 3, 2, 1]


def test_a_function_without_a_file_runs_from_python_and_its_edits_are_noticed(project):
    def study(offsets):
        def shifted(x, mode):
            return x + offsets[0]

        factors = {"x": np.array([1, 2]), "mode": ("on", "off")}
        return doe.run_study(shifted, factors=factors, response="y", jobs=1, quiet=True)

    table = study(np.array([10]))
    assert (table["y"] - table["x"]).tolist() == [10] * 4
    assert set(table["mode"]) == {"on", "off"}
    assert study(np.array([10])).equals(project.study("shifted").table())
    with pytest.raises(InputError, match="the function changed"):
        study(np.array([11]))


def test_a_notebook_function_is_known_by_what_it_does_not_where_it_stands(tmp_path):
    def fingerprint(source, **bound):
        scope = {"__name__": "__main__"}
        exec(source, scope)
        return function_spec(functools.partial(scope["f"], **bound), tmp_path).fingerprint

    source = "class Net:\n  def size(self): return 1\ndef f(k): return [Net().size() for _ in 'a']"
    assert fingerprint(source) == fingerprint("# a comment\n\n" + source)
    assert fingerprint(source) != fingerprint(source.replace("return 1", "return 2"))
    assert fingerprint(source, k=1) != fingerprint(source, k=2)


def test_a_design_file_runs_from_python_with_overrides(project):
    table = doe.run_study("d.yaml", replicates=1, jobs=1, quiet=True)
    assert len(table) == len(project.study().records) == 4
    project.append("d.yaml", "fixed: {scale: 0}")
    doe.run_study("d.yaml", replicates=1, fixed={"a": 5}, jobs=1, quiet=True)
    assert project.study("d@a=5").design.fixed == {"scale": 0, "a": 5}
    with pytest.raises(InputError, match="Did you mean 'replicates'"):
        doe.run_study("d.yaml", replicate=1)
