import hashlib
import io
import threading
import zipfile
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pandas as pd
import pytest
import torch
from PIL import Image

from models import iwildcam, mnist
from models.continual import run
from models.tasks import load_tasks

CPU = torch.device("cpu")


def test_the_sample_is_split_into_disjoint_balanced_parts_of_mlxtends_digits():
    tasks = load_tasks("mnist-5k", "split", CPU)
    parts = [part for task in tasks for part in (task.train, task.validation, task.test)]
    assert [part.labels.bincount().tolist() for part in parts] == [
        [360, 360],
        [40, 40],
        [100, 100],
    ] * 5
    assert len({row.tobytes() for part in parts for row in part.pixels.numpy()}) == 5000
    x = tasks[0].train.inputs()
    assert (x.min(), x.max()) == (0, 1) and (x[:, -1] == 1).all()
    ink = [x[tasks[0].train.labels == digit].mean() for digit in (0, 1)]
    assert ink[0] > 1.5 * ink[1]  # zeros take more ink than ones


def test_permuted_tasks_shuffle_every_split_alike_and_the_same_in_each_run(tiny_mnist):
    tasks, again = (load_tasks("mnist", "permuted", CPU) for _ in range(2))
    assert len(tasks) == 10 and tasks[0].train.permutation is None
    assert len({tuple(task.train.permutation.tolist()) for task in tasks[1:]}) == 9
    for task, repeat in zip(tasks[1:], again[1:], strict=True):
        order = repeat.train.permutation
        assert torch.equal(task.test.inputs()[:, :-1], tasks[0].test.inputs()[:, order])
        assert torch.equal(task.train.inputs()[:, :-1], tasks[0].train.inputs()[:, order])


@pytest.mark.parametrize("dataset", ["mnist", "fashion-mnist", "iwildcam"])
def test_a_missing_data_set_is_an_error_that_says_what_to_do(dataset, tmp_path, monkeypatch):
    monkeypatch.setenv("DOE_DATA", str(tmp_path))
    with pytest.raises(FileNotFoundError, match=f"'{dataset}'.*DOE_DATA"):
        run.check(dataset=dataset)


def test_a_truncated_file_is_named(tiny_mnist):
    path = tiny_mnist / mnist.FILES[0]
    path.write_bytes(path.read_bytes()[:-50])
    with pytest.raises(ValueError, match=f"{path.name} is damaged"):
        run.check(dataset="mnist")


@pytest.fixture
def mirrors(idx_files, monkeypatch):
    """A server on loopback with a good, a corrupt and an empty mirror, and its log of requests."""
    requests = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            requests.append(self.path)
            _, mirror, name = self.path.split("/")
            self.send_response(404 if mirror == "empty" else 200)
            self.end_headers()
            self.wfile.write(idx_files[name] if mirror == "good" else b"other bytes")

        def log_message(self, *arguments):
            pass

    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()

        def source(*names):
            urls = tuple(f"http://127.0.0.1:{server.server_port}/{name}/" for name in names)
            return mnist.Source(urls, tuple(hashlib.md5(c).hexdigest() for c in idx_files.values()))

        yield source, requests
        server.shutdown()


def test_workers_that_start_together_download_each_file_once(mirrors, monkeypatch):
    source, requests = mirrors
    monkeypatch.setitem(mnist.SOURCES, "mnist", source("empty", "corrupt", "good"))
    with ThreadPoolExecutor(4) as pool:
        loaded = list(pool.map(mnist.load, ["mnist"] * 4))
    assert [len(train.labels) for train, _ in loaded] == [400] * 4
    assert sum(path.startswith("/good/") for path in requests) == 4


def test_a_download_with_the_wrong_checksum_is_not_kept(mirrors, tmp_path):
    with pytest.raises(FileNotFoundError, match=r"HTTPError.*wrong checksum.*DOE_DATA"):
        mnist.download("mnist", mirrors[0]("empty", "corrupt"), tmp_path)
    assert not list(tmp_path.glob("*.gz"))


@pytest.fixture
def camera_traps(tmp_path, monkeypatch):
    """A generated folder in the layout of Kaggle's iWildCam 2019."""
    folder = tmp_path / "data" / "iwildcam"
    folder.mkdir(parents=True)
    rows = []
    with zipfile.ZipFile(folder / "train_images.zip", "w") as archive:
        for category in (0, *iwildcam.CATEGORIES):
            jpeg = io.BytesIO()
            Image.new("RGB", (256, 187), (10 * category,) * 3).save(jpeg, "JPEG")
            for frame in range(60 if category in (1, 13) else 30):
                name = f"{category}-{frame}.jpg"
                archive.writestr(name, jpeg.getvalue())
                rows.append((category, name, name[:-4], f"s{category}-{frame // 3}", 7))
    columns = ["category_id", "file_name", "id", "seq_id", "location"]
    pd.DataFrame(rows + rows[::4], columns=columns).to_csv(folder / "train.csv", index=False)
    monkeypatch.setenv("DOE_DATA", str(folder.parent))
    return folder


def test_iwildcam_is_paired_balanced_and_split_by_sequence(camera_traps):
    frames = iwildcam.choose_frames(camera_traps / "train.csv")
    assert frames["file_name"].is_unique
    assert frames.groupby("seq_id")["split"].nunique().max() == 1
    tasks = load_tasks("iwildcam", "split", CPU)
    for task, pair in zip(tasks, [(1, 18), (3, 4), (11, 13), (17, 19), (10, 14)], strict=True):
        for part, count in zip((task.train, task.validation, task.test), (21, 6, 3), strict=True):
            assert part.labels.bincount().tolist() == [count, count]
            assert part.pixels.shape[1] == 88 * 64
            greys = 10 * np.array(pair)[part.labels.numpy()]
            assert part.pixels.float().mean(1).numpy() == pytest.approx(greys, abs=2)
    assert len(run(dataset="iwildcam", hidden_size=4, epochs=1, model="mlp")["error_matrix"]) == 5


def test_iwildcam_is_decoded_once(camera_traps):
    first = iwildcam.load(camera_traps)
    (camera_traps / "train_images.zip").unlink()
    assert np.array_equal(iwildcam.load(camera_traps)[0].pixels, first[0].pixels)


def test_iwildcam_names_an_unreadable_image(camera_traps):
    (camera_traps / "train_images").mkdir()
    with pytest.raises(ValueError, match=r"cannot read .*\.jpg"):
        iwildcam.load(camera_traps)
