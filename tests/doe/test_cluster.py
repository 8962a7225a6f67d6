"""A real scheduler and two workers, on loopback."""

import json
import os
import signal
import subprocess
import sys

import pytest

pytest.importorskip("dask_jobqueue")

from dask_jobqueue.slurm import SLURMJob

from doe.workers.slurm import job_settings

TRIAL = """
import os, random, signal, time

def run(a, b, seed):
    print("hello from", seed)
    if os.path.exists("../faults"):
        try:
            os.mkdir("../killed")
        except FileExistsError:
            if not os.path.exists("../crashed"):
                os.mkdir("../crashed")
                os._exit(3)
        else:
            os.mkdir(f"../killed/{os.getpid()}")
            os.kill(os.getppid(), signal.SIGKILL)  # the Dask worker
            time.sleep(600)
    return a + b + random.random()
"""


@pytest.fixture
def scheduler(project):
    dask, processes = [sys.executable, "-m", "dask"], []
    loopback = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    file = project.path / "scheduler.json"

    def start(*arguments, folder):
        folder.mkdir()
        command = [*dask, *arguments, *loopback, "--scheduler-file", file]
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        processes.append(subprocess.Popen(command, cwd=folder, start_new_session=True, **quiet))

    try:
        start("scheduler", "--port", "0", folder=project.path / "scheduler")
        start("worker", "--nthreads", "1", folder=project.path / "one")
        start("worker", "--nthreads", "1", "--no-nanny", folder=project.path / "two")
        project.wait_for(lambda: file.exists() and file.read_text().endswith("}"))
        yield json.loads(file.read_text())["address"]
    finally:
        for process in processes:
            os.killpg(process.pid, signal.SIGKILL)
            process.wait()


def test_a_study_outlives_a_killed_worker_and_matches_a_local_one(project, scheduler):
    project.write("train.py", TRIAL)
    assert project.run("--out", "results/local") == 0
    project.write("faults", "")
    assert project.run("--scheduler", scheduler, jobs=None) == 1
    assert "was lost; its run will start again" in project.err
    assert [r.error for r in project.study().records if not r.ok] == [
        "the worker exited with status 3"
    ]
    project.wait_until_dead(path.name for path in list(project.path.glob("killed/*")))
    assert project.run("--scheduler", scheduler, jobs=None) == 0
    assert project.results() == project.results("local")
    for record in project.study().records:
        assert f"hello from {record.seed}" in project.lines(f"results/d/logs/{record.id}.log")


def test_a_slurm_section_becomes_a_job_script(project, design_of):
    project.append(
        "d.yaml",
        """
        slurm:
          {partition: gpu, account: lab, walltime: 1.5d, gpus: 2, setup: [module load cuda],
           options: [--qos=long]}
        """,
    )
    settings = job_settings(design_of("\n".join(project.lines("d.yaml"))).slurm, 3, 2)
    script = SLURMJob("tcp://127.0.0.1:1", name="0", **settings).job_script().splitlines()
    directives = [
        "-p gpu",
        "-A lab",
        "-t 36:00:00",
        "--gres=gpu:2",
        "--cpus-per-task=6",
        "--qos=long",
    ]
    assert {f"#SBATCH {text}" for text in directives} | {"module load cuda"} <= set(script)


def test_without_slurm_the_design_can_still_run_here(project, monkeypatch):
    monkeypatch.setenv("PATH", str(project.path))
    project.append("d.yaml", "slurm: {walltime: 1h}")
    assert project.run() == 2
    assert "--local" in project.err
    assert project.run("--local") == 0
