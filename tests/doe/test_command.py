import sys

import pytest

from doe.trials import results
from doe.trials.code import script_hashes

DESIGN = """
factors:
  a: [1, two words]
  b: [off, on]
response: y
"""


def test_an_argparse_program_gets_its_levels_whole_and_runs_beside_its_design(project):
    project.write(
        "sub/train.py",
        """
        import argparse, json, sys
        parser = argparse.ArgumentParser()
        parser.add_argument("--a"), parser.add_argument("--seed", type=int)
        parser.add_argument("--b", action="store_true"), parser.add_argument("--c", type=bool)
        args = parser.parse_args()
        print(json.dumps({"y": -1}))
        print("result:", json.dumps({"y": len(args.a), "flags": args.b + args.c, "s": args.seed}))
        print('{"y": -2}', file=sys.stderr)
        """,
    )
    command = f"command: {sys.executable} train.py --a {{a}} {{--b}} --c={{b?1:}} --seed {{seed}}"
    project.write("sub/d.yaml", DESIGN + command)
    (project.path / "d.yaml").unlink()
    (project.path / "d.yaml").symlink_to("sub/d.yaml")
    assert project.run() == 0
    for row in project.study().table().itertuples():
        assert (row.y, row.flags, row.s) == (len(str(row.a)), 2 * row.b, row.seed)
        log = (project.path / f"results/d/logs/{row.id}.log").read_text()
        assert '{"y": -1}' in log
        assert '{"y": -2}' in log


def test_metrics_come_from_a_pattern_and_a_new_pattern_makes_them_stale(project):
    project.write("t.sh", 'echo "y=1 z=5"; echo "y=2.5e1, z=6" >&2')
    project.write(
        "d.yaml", DESIGN + "command: sh t.sh {a} {--b}\nmetrics: {regex: {y: 'y=(\\S+)'}}"
    )
    assert project.run() == 0
    assert set(project.study().table()["y"]) == {25}
    assert project.run("--out", "results/d", "--set", "metrics={regex: {y: 'z=(.)'}}") == 2


def test_a_failed_attempts_metrics_file_is_not_read_by_the_next(project):
    project.write(
        "t.sh", """test -e second && exit; echo '{"y": 3}' > "$1/m.json"; test -z "$3" """
    )
    project.write(
        "d.yaml", DESIGN + "command: sh t.sh {out_dir} {a} {--b}\nmetrics: {file: m.json}"
    )
    assert project.run() == 1
    assert "exited with status 1" in project.err
    project.write("second", "")
    assert project.run() == 1
    assert "wrote no m.json" in project.err
    assert list(project.results().values()) == [{"y": 3}] * 2


def test_a_script_edited_in_mid_study_stops_it(project):
    project.write("t.sh", """echo '# edited' >> t.sh; echo '{"y": 1}'\n""")
    project.write("d.yaml", DESIGN + "command: sh t.sh {a} {--b}")
    assert project.run() == 2
    assert "t.sh changed while the study was running" in project.err
    assert len(project.study().missing) == 2


def test_a_missing_program_is_bad_input(project):
    project.write("d.yaml", DESIGN + "command: ./absent {a} {--b}")
    assert project.run() == 2
    assert "d.yaml:5: the program './absent' is not found" in project.err


def test_a_scripts_local_imports_count_as_its_code(project):
    hydra = "@hydra.main(config_path='conf', config_name='all')\ndef main(): ..."
    project.write("main.py", f"import os, net.layers\nfrom data import load\n{hydra}")
    project.write("conf/model/big.yaml", "")
    project.write("net/layers.py", "from . import blocks")
    for name in ("net/blocks.py", "data.py", "unused.py", "base.yaml", "out.json"):
        project.write(name, "")
    arguments = ["python", "main.py", "--config=base.yaml", "out.json"]
    expected = {"main.py", "net/layers.py", "net/blocks.py", "data.py", "base.yaml"}
    assert set(script_hashes(arguments, project.path)) == expected | {"conf/model/big.yaml"}


@pytest.mark.parametrize(
    ("output", "expected"),
    [
        (
            '{"y": 1}\nlog {not json}\n{\n  "y": 2,\n  "in": {"y": 3}\n} done',
            {"y": 2, "in": {"y": 3}},
        ),
        ('{"cut": \nlog\n{"y": 2}', {"y": 2}),
        ('{"y": 1}\n{"y": nan}', None),
        ('{"y": 1}\n{"in": {"y": 3}, "y": ', None),
        ("{'y': 1}", None),
    ],
)
def test_the_last_json_object_is_never_replaced_by_an_earlier_one(output, expected):
    assert results.last_json_object(output) == expected


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("m.json", '{"y": 2, "z": 5}'),
        ("m.jsonl", '{"y": 1, "z": 5}\n\n{"y": 2}\n'),
        ("m.csv", "y, z\n1,5\n2,\n"),
    ],
)
def test_a_metrics_file_gives_the_last_value_of_each_name(tmp_path, name, text):
    (tmp_path / name).write_text(text)
    assert results.from_file(tmp_path / name) == {"y": 2, "z": 5}
