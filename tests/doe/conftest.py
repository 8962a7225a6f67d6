import textwrap
import time
from pathlib import Path

import psutil
import pytest

from doe import plan, run
from doe.design.source import read_design
from doe.planning import make_plan
from doe.study import open_study

TRIAL = """
import random

def run(a, b, seed, scale=1):
    with open("calls", "a") as calls:
        print(a, b, seed, file=calls)
    return {"y": scale * (a + 10 * b) + random.random()}
"""
DESIGN = """
trial: train.py:run
factors:
  a: [1, 2]
  b: [off, on]
replicates: 2
response: y
"""


class Project:
    """A user's folder, with the commands run inside it."""

    def __init__(self, path, capfd):
        self.path, self._capfd = path, capfd
        self.out = self.err = ""
        self.write("train.py", TRIAL)
        self.write("d.yaml", DESIGN)

    def write(self, name, text):
        (self.path / name).parent.mkdir(parents=True, exist_ok=True)
        (self.path / name).write_text(textwrap.dedent(text).lstrip("\n"))

    def append(self, name, text):
        self.write(name, (self.path / name).read_text() + textwrap.dedent(text).lstrip("\n"))

    def run(self, *arguments, jobs=1):
        return self._command(run, [*arguments, *(["--jobs", str(jobs)] if jobs else [])])

    def plan(self, *arguments):
        return self._command(plan, arguments)

    def _command(self, module, arguments):
        self._capfd.readouterr()
        status = module.main(["d.yaml", *arguments])
        self.out, self.err = self._capfd.readouterr()
        return status

    def study(self, name="d"):
        return open_study(self.path / "results" / name)

    def results(self, name="d"):
        return {record.id: record.metrics for record in self.study(name).records if record.ok}

    def lines(self, name="calls"):
        file = self.path / name
        return file.read_text().splitlines() if file.exists() else []

    def wait_for(self, condition):
        deadline = time.monotonic() + 60
        while not condition():
            assert time.monotonic() < deadline, "waited in vain"
            time.sleep(0.01)

    def wait_until_dead(self, pids):
        def dead(pid):
            try:
                return psutil.Process(int(pid)).status() == psutil.STATUS_ZOMBIE
            except psutil.NoSuchProcess:
                return True

        self.wait_for(lambda: all(map(dead, pids)))


@pytest.fixture
def project(tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    return Project(tmp_path, capfd)


@pytest.fixture
def design_of(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def read(text=DESIGN, *overrides):
        Path("d.yaml").write_text(textwrap.dedent(text).lstrip("\n"))
        return read_design(Path("d.yaml"), overrides)

    return read


@pytest.fixture
def runs_of(design_of):
    """The planned runs of a design with these factors, and further keys given as YAML."""

    def runs(factors, **keys):
        lines = "".join(f"{key}: {value}\n" for key, value in keys.items())
        text = f"trial: t.py:f\nresponse: y\nfactors: {factors}\n{lines}"
        return make_plan(design_of(text), {}).runs

    return runs
