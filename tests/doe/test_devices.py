"""The allocation of GPUs, against a fake nvidia-smi."""

import os

import pytest

from doe.errors import InputError
from doe.workers.devices import Place, Sharing, find_places

GIB = 1 << 30
TRIAL = """
import os, pathlib, time

def run(a, b, device):
    card = os.environ["CUDA_VISIBLE_DEVICES"]
    mark = pathlib.Path(f"on-{card}-{os.getpid()}")
    mark.touch()
    try:
        if not os.path.exists("full"):  # the first runs wait until every slot is taken
            while len(list(pathlib.Path().glob("on-*"))) < SLOTS and not os.path.exists("full"):
                time.sleep(0.01)
            time.sleep(0.05)
        sharing = len(list(pathlib.Path().glob(f"on-{card}-*")))
        pathlib.Path("full").touch()
        time.sleep(0.03)
        if a == 2 and GREEDY and sharing > 1:
            raise RuntimeError("CUDA out of memory. Tried to allocate 2.00 GiB")
        return {"y": sharing, "card": card, "device": device}
    finally:
        mark.unlink()
"""


@pytest.fixture(autouse=True)
def four_cards(project, monkeypatch):
    rows = "".join(f"echo '{i}, GPU-{i}abc, {10240 * (i + 1)}'\n" for i in range(4))
    project.write("bin/nvidia-smi", "#!/bin/sh\n" + rows)
    (project.path / "bin/nvidia-smi").chmod(0o755)
    monkeypatch.setenv("PATH", f"{project.path / 'bin'}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES")


@pytest.mark.parametrize(
    ("visible", "device", "per_run", "expected"),
    [
        (None, "auto", 1, ["0", "1", "2", "3"]),
        (None, "auto", 2, ["0,1", "2,3"]),
        (None, "cpu", 1, [""]),
        ("3,1", "auto", 1, ["3", "1"]),
        ("3,1", "cuda:1", 1, ["1"]),
        ("GPU-2abc", "cuda", 1, ["GPU-2abc"]),
        ("2,-1,0", "auto", 1, ["2"]),
        ("", "auto", 1, [""]),
    ],
)
def test_the_visible_cards_are_used(monkeypatch, visible, device, per_run, expected):
    if visible is not None:
        monkeypatch.setenv("CUDA_VISIBLE_DEVICES", visible)
    assert [",".join(place.cards) for place in find_places(device, per_run)] == expected


@pytest.mark.parametrize(
    ("device", "per_run"), [("cuda:4", 1), ("gpu", 1), ("auto", 5), ("cpu", 2)]
)
def test_cards_that_are_not_there_are_bad_input(device, per_run):
    with pytest.raises(InputError, match="--"):
        find_places(device, per_run)


def test_small_runs_share_a_card_as_memory_and_cores_allow():
    card = find_places("auto", 1)[0]
    assert card == Place(("0",), 10 * GIB)
    sharing = Sharing(places=2, cores=12)
    peaks = (None, 20 * GIB, 5 * GIB, 2 * GIB, GIB // 2)
    assert [sharing.capacity(card, peak) for peak in peaks] == [1, 1, 1, 4, 6]
    assert Sharing(2, 12, runs_per_gpu=3).capacity(card, None) == 3


def test_runs_spread_over_the_cards_whatever_their_levels(project):
    project.write("train.py", TRIAL + "SLOTS, GREEDY = 4, False")
    arguments = ("--device", "cuda:1,3", "--runs-per-gpu", "2", "--set", "replicates=10")
    assert project.run(*arguments, jobs=None) == 0
    records = project.study().records
    assert max(record.metrics["y"] for record in records) == 2
    assert {record.text["device"] for record in records} == {"cuda"}
    assert all(record.device == f"cuda:{record.text['card']}" for record in records)
    for name in "ab":
        assert len({(record.text["card"], record.levels[name]) for record in records}) == 4


def test_a_run_out_of_memory_gets_the_card_to_itself(project):
    project.write("train.py", TRIAL + "SLOTS, GREEDY = 3, True")
    arguments = ("--device", "cuda:0", "--runs-per-gpu", "3", "--set", "replicates=1")
    assert project.run(*arguments, jobs=None) == 0
    assert "card to itself" in project.err
    table = project.study().table()
    assert table.loc[table["a"] == 2, "y"].tolist() == [1, 1]


FAKE_TORCH = """
from types import SimpleNamespace as Names

backends = Names(cuda=Names(is_built=lambda: BUILT))
cuda = Names(
    is_initialized=lambda: BUILT,
    device_count=lambda: 1,
    max_memory_reserved=lambda card: 3 << 30,
    get_device_name=lambda: "Fake",
    empty_cache=lambda: None,
)
def manual_seed(seed): ...
"""


def test_a_card_takes_more_runs_once_their_memory_is_known(project, monkeypatch):
    monkeypatch.setattr("doe.workers.local.cpu_count", lambda: 16)
    project.write("torch.py", FAKE_TORCH + "BUILT = True")
    project.write("train.py", "import os, torch\ndef run(a, b): return os.getpid()")
    assert project.run("--device", "cuda:0", jobs=None) == 0
    assert project.study().table()["y"].nunique() == 2  # 3.7 GiB twice, in 80% of 10 GiB
    assert project.study().records[0].device == "cuda:0 (Fake)"


def test_a_torch_without_cuda_runs_on_the_cpu_unless_a_card_was_asked_for(project):
    project.write("torch.py", FAKE_TORCH + "BUILT = False")
    project.write("train.py", "import torch\ndef run(a, b, device): return device == 'cpu'")
    assert project.run("--device", "cuda") == 2
    assert project.run() == 0
    assert set(project.study().table()["y"]) == {1}
