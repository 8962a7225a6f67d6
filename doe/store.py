"""Writing to a study's folder, which several `doe.run`s may do at once.

Each run is claimed with a POSIX lock on one byte of `.lock`. The kernel drops a dead process's
locks, so no claim is ever left behind, and such locks work across NFS.
"""

import contextlib
import csv
import errno
import fcntl
import io
import os
import shutil
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from doe.design.model import Design
from doe.record import Record, read_record
from doe.study import Study, study_of

RESERVE_BYTES = 1 << 20
DISK_FULL = (errno.ENOSPC, errno.EDQUOT)


class Store:
    def __init__(self, path: Path, say: Callable[[str], None]) -> None:
        self.path, self._say = path, say
        for folder in ("runs", "logs"):
            (path / folder).mkdir(parents=True, exist_ok=True)
        self._lock = (path / ".lock").open("ab")
        # Space that is given up when the disk fills, so that runs under way can still be recorded.
        self._reserve = tempfile.TemporaryFile(dir=path, buffering=0)  # noqa: SIM115
        self._reserve.write(os.urandom(RESERVE_BYTES))

    @property
    def disk_full(self) -> bool:
        return self._reserve.closed

    def close(self) -> None:
        self._lock.close()
        self._reserve.close()

    def claim(self, id: str) -> bool:
        try:
            fcntl.lockf(self._lock, fcntl.LOCK_EX | fcntl.LOCK_NB, 1, _offset(id))
        except (BlockingIOError, PermissionError):
            return False
        return True

    def release(self, id: str) -> None:
        fcntl.lockf(self._lock, fcntl.LOCK_UN, 1, _offset(id))

    def read(self, id: str) -> Record | None:
        return read_record(self._record_path(id))

    def save(self, record: Record) -> None:
        """Does not return before the record is on disk, however long that takes."""
        path, warned = self._record_path(record.id), False
        while True:
            try:
                self._move_to_old(path)
                # Waiting for the disk would cost more than repeating a short run.
                return _replace(path, record.to_json(), durable=record.seconds > 1)
            except OSError as error:
                if error.errno not in DISK_FULL:
                    raise
            if not self.disk_full:
                self._reserve.close()
                continue
            if not warned:
                self._say("The disk is full. Free some space, and the finished runs will be saved.")
                warned = True
            time.sleep(1)

    def retire(self, record: Record) -> None:
        """Make a run start afresh, unless another process is already seeing to that."""
        if self.claim(record.id):
            if self.read(record.id) == record:
                shutil.rmtree(self.path / "work" / record.id, ignore_errors=True)
                self._move_to_old(self._record_path(record.id))
            self.release(record.id)

    def publish(self, study: Study) -> None:
        """Write `design.yaml` and `runs.csv`."""
        with self._folder_lock():
            _update(self.path / "design.yaml", study.design.text)
            _update(self.path / "runs.csv", tidy_csv(study))

    def refresh(self, design: Design) -> Study:
        """Rebuild `runs.csv` from the disk, where other processes may have added records."""
        with self._folder_lock():
            study = study_of(design, self.path)
            try:
                _update(self.path / "runs.csv", tidy_csv(study))
            except OSError as error:
                if error.errno not in DISK_FULL:
                    raise
                self._reserve.close()
        return study

    @contextlib.contextmanager
    def _folder_lock(self) -> Iterator[None]:
        fcntl.lockf(self._lock, fcntl.LOCK_EX, 1, 0)
        try:
            yield
        finally:
            fcntl.lockf(self._lock, fcntl.LOCK_UN, 1, 0)

    def _record_path(self, id: str) -> Path:
        return self.path / "runs" / f"{id}.json"

    def _move_to_old(self, path: Path) -> None:
        if path.exists():
            old = path.parent / "old"
            old.mkdir(exist_ok=True)
            path.replace(old / f"{path.stem}-{time.time_ns()}.json")


def tidy_csv(study: Study) -> str:
    columns, text = study.columns(), io.StringIO()
    rows = [columns.keys(), *zip(*columns.values(), strict=True)]
    csv.writer(text, lineterminator="\n").writerows(map(_inert, row) for row in rows)
    return text.getvalue()


def _inert(cell: Any) -> Any:
    """A spreadsheet would evaluate text that starts like a formula."""
    formula = isinstance(cell, str) and len(cell) > 1 and cell[0] in "=+-@\t\r"
    return f"'{cell}" if formula else cell


def _offset(id: str) -> int:
    return 1 + int(id[:15], 16)


def _update(path: Path, text: str) -> None:
    if not path.exists() or path.read_bytes() != text.encode():
        _replace(path, text, durable=path.suffix == ".yaml")


def _replace(path: Path, text: str, durable: bool) -> None:
    # Only the holder of a lock writes a given file, so the temporary name need not be unique.
    temporary = path.with_name(f".{path.name}.tmp")
    try:
        with temporary.open("wb") as file:
            file.write(text.encode())
            if durable:
                file.flush()
                os.fsync(file.fileno())
        temporary.replace(path)
    except BaseException:
        temporary.unlink(missing_ok=True)
        raise
