"""Crashes, hangs, signals, full disks and competing processes."""

import errno
import multiprocessing
import os
import random
import signal
import sys
import time
from pathlib import Path

import pytest

from doe import run, store

FLAKY = """
import os, random, time

def run(a, b, seed, out_dir):
    with open("pids", "a") as pids:
        print(os.getpid(), file=pids)
    tried = out_dir / "tried"
    if os.path.exists("faults") and seed % 16 < 2 and not tried.exists():
        tried.touch()
        os._exit(134) if seed % 16 else time.sleep(600)
    time.sleep(0.02 * os.path.exists("faults"))
    return a + b + random.random()
"""
HANGING = """
import os, subprocess, time

def run(a, b):
    if os.path.exists("hang") and a == 2:
        child = subprocess.Popen(["sleep", "600"], start_new_session=True)
        with open("pids", "a") as pids:
            print(os.getpid(), child.pid, sep="\\n", file=pids)
        sum(range(10**12))  # holds the GIL
    with open("calls", "a") as calls:
        print(a, b, file=calls)
    return 1
"""


@pytest.fixture
def start(project):
    """Starts `doe.run` as a process, from a server that has its imports loaded."""
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["doe.execute", "scipy.special"])
    started = []

    def start(*arguments):
        code = (
            f"import sys, {run.__name__}; sys.exit({run.__name__}.main({['d.yaml', *arguments]}))"
        )
        started.append(context.Process(target=exec, args=(code, {})))
        started[-1].start()
        return started[-1]

    yield start
    for process in started:
        process.kill()


def test_each_kind_of_failure_fails_one_run_and_is_tried_again(project):
    project.write(
        "train.py",
        """
        import os, resource, signal, sys, time
        def run(a):
            print("last words of", a)
            resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
            match a if os.path.exists("faults") else "fine":
                case "raise": raise KeyError("oops")
                case "exit": sys.exit(0)
                case "nan": return float("nan")
                case "absent": return {"yy": 1}
                case "none": return None
                case "hang": time.sleep(600)
                case "killed": os.kill(os.getpid(), signal.SIGKILL)
                case "segfault": os.kill(os.getpid(), signal.SIGSEGV)
            return 1
        """,
    )
    expected = {
        "raise": "KeyError: 'oops'",
        "exit": "SystemExit",
        "nan": "NaN",
        "absent": "no metric 'y'. Did you mean 'yy'?",
        "none": "returned None",
        "hang": "timed out after 1 s",
        "killed": "memory",
        "segfault": "signal 11",
    }
    levels = [*expected, *range(8)]
    project.write(
        "d.yaml", f"trial: train.py:run\nfactors: {{a: {levels}}}\nresponse: y\ntimeout: 1"
    )
    project.write("faults", "")
    assert project.run(jobs=2) == 1
    errors = {r.levels["a"]: r.error for r in project.study().records if not r.ok}
    assert errors.keys() == expected.keys()
    for level, words in expected.items():
        assert words in errors[level]
        assert (
            f"FAILED a={level}, replicate 1: {errors[level]}\n  | last words of {level}"
            in project.err
        )
    (project.path / "faults").unlink()
    assert project.run() == 0
    assert len(project.results()) == 16
    assert len(list(project.path.glob("results/d/runs/old/*"))) == 8


def test_a_study_whose_first_runs_all_fail_stops(project):
    project.write("train.py", "def run(a, b): raise OSError('no data')")
    assert project.run("--set", "replicates=10") == 1
    assert "the first 6 runs all failed, the last with: OSError: no data" in project.err
    assert len(project.study().missing) == 34


def test_a_retry_finds_its_checkpoint_unless_the_code_has_changed(project):
    trial = """
        def run(a, b, out_dir):
            with open(out_dir / "steps", "a") as steps:
                steps.write("x")
            assert (out_dir / "steps").read_text() == "xx"
            return 1
        """
    project.write("train.py", trial)
    assert project.run("--set", "replicates=1") == 1
    project.append("train.py", "# edited")
    assert project.run("--set", "replicates=1") == 1
    assert len(list(project.path.glob("results/d/work/old/*/steps"))) == 4
    assert project.run("--set", "replicates=1") == 0


def test_twenty_kills_crashes_hangs_and_a_cut_record_end_in_the_undisturbed_metrics(project, start):
    project.write("train.py", FLAKY)
    arguments = ("--set", "replicates=30", "timeout=0.5")
    assert project.run(*arguments, "--out", "results/calm") == 0
    project.write("faults", "")
    rng = random.Random(0)
    for kill in range(20):
        before = len(project.lines("pids"))
        process = start(*arguments, "--jobs", "2" if kill % 4 == 0 else "1")
        if kill % 5:  # the others strike while it starts up
            project.wait_for(lambda n=before: len(project.lines("pids")) > n)
        time.sleep(rng.uniform(0, 0.1))
        process.kill()
        process.join()
        assert process.exitcode == -signal.SIGKILL
    project.wait_until_dead(set(project.lines("pids")))
    cut = min(project.path.glob("results/d/runs/*.json"))
    cut.write_bytes(cut.read_bytes()[:100])
    project.run(*arguments, jobs=2)
    assert project.run(*arguments) == 0
    assert project.results() == project.results("calm")
    assert len(project.lines("results/d/runs.csv")) == 121


@pytest.mark.parametrize(
    ("number", "status"), [(signal.SIGINT, 130), (signal.SIGTERM, 130), (signal.SIGKILL, -9)]
)
def test_a_signal_leaves_no_process_behind_and_only_the_rest_to_do(project, start, number, status):
    project.write("train.py", HANGING)
    project.write("hang", "")
    process = start("--jobs", "2")
    project.wait_for(lambda: len(project.lines("pids")) == 4)
    os.kill(process.pid, number)
    process.join()
    assert process.exitcode == status
    project.wait_until_dead(project.lines("pids"))
    (project.path / "hang").unlink()
    assert project.run() == 0
    assert len(project.lines()) == len(project.results()) == 8


def test_two_processes_share_a_study_without_repeating_a_run(project, start):
    project.append(
        "train.py",
        """
        import os, time
        def meet(a, b, seed, inner=run):
            os.makedirs(f"workers/{os.getpid()}", exist_ok=True)
            while len(os.listdir("workers")) < 2:
                time.sleep(0.01)
            return inner(a, b, seed)
        run = meet
        """,
    )
    processes = [start("--jobs", "1", "--set", "replicates=10", "timeout=60") for _ in range(2)]
    for process in processes:
        process.join()
    assert [process.exitcode for process in processes] == [0, 0]
    assert len(project.lines()) == len(project.results()) == 40
    assert len(project.lines("results/d/runs.csv")) == 41


def test_shards_divide_a_study_whether_counted_from_zero_or_one(project):
    for shard, total in (("1/3", 3), ("3/3", 6), ("0/3", 6), ("2/3", 8)):
        assert project.run("--shard", shard) == 0
        assert len(project.lines()) == len(project.results()) == total


def test_a_full_disk_loses_no_finished_run(project, monkeypatch):
    replace, refusals = store._replace, []

    def fills_up(path: Path, text, durable):
        # Even the reserve does not help at first; then someone frees space.
        if len(project.lines()) >= 3 and len(refusals) < 2:
            refusals.append(path)
            raise OSError(errno.ENOSPC, "No space left on device")
        replace(path, text, durable)

    monkeypatch.setattr(store, "_replace", fills_up)
    assert project.run() == 2
    assert "disk is full" in project.err
    assert len(project.results()) == len(project.lines()) == 3
    assert project.run() == 0
    assert len(project.results()) == len(project.lines()) == 8


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere, Python does not fork by default")
def test_a_trial_may_start_processes_of_its_own(project):
    project.write(
        "train.py",
        """
        import multiprocessing
        def square(x): return x * x
        def run(a, b):
            with multiprocessing.Pool(1) as pool:
                return pool.apply(square, (a,))
        """,
    )
    assert project.run("--set", "replicates=1") == 0
    assert set(project.study().table()["y"]) == {1, 4}
