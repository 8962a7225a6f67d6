"""Which files make up a trial, and their hashes, so that results from edited code are noticed."""

import ast
import functools
import hashlib
import os
import subprocess
import sys
import sysconfig
import time
from collections.abc import Iterable, Iterator
from pathlib import Path

SCRIPT_SUFFIXES = {".py", ".sh", ".bash", ".r", ".jl", ".js", ".pl", ".yaml", ".yml", ".toml"}
_NOT_THE_TRIAL = (Path(sysconfig.get_path("stdlib")).resolve(), Path(__file__).resolve().parents[1])


def file_hash(path: Path) -> str:
    try:
        return hashlib.sha256(path.read_bytes()).hexdigest()
    except OSError:
        return "missing"


def git_facts(folder: Path) -> tuple[Path | None, str | None]:
    """The top of the repository that holds a folder, and its commit."""
    if _is_installed(folder):
        return None, None
    command = ["git", "-C", str(folder), "rev-parse", "--show-toplevel", "HEAD"]
    try:
        done = subprocess.run(command, capture_output=True, text=True, check=True)
    except (OSError, subprocess.CalledProcessError):
        return None, None
    top, commit = done.stdout.splitlines()
    return Path(top), commit


def _is_installed(path: Path) -> bool:
    return not {"site-packages", "dist-packages"}.isdisjoint(path.parts)


class ImportedCode:
    """The hashes of the modules that this process imports from the trial's own folders."""

    def __init__(self) -> None:
        self.hashes: dict[str, str] = {}
        self._seen = set(sys.modules)
        self._since = time.time()

    def update(self, root: Path, package: str, folders: Iterable[Path]) -> None:
        """Add the modules imported since the last call. Files are named relative to `root`."""
        new, since = sys.modules.keys() - self._seen, self._since
        self._seen |= new
        self._since = time.time()
        for name in sorted(new):
            file = getattr(sys.modules.get(name), "__dict__", {}).get("__file__")
            if not isinstance(file, str) or not file.endswith(".py"):
                continue
            if name.partition(".")[0] != package and "-packages" in file:
                continue
            path = Path(file).resolve()
            inside = any(map(path.is_relative_to, folders))
            if inside and path.is_file() and not any(map(path.is_relative_to, _NOT_THE_TRIAL)):
                # A file saved after its import no longer says what this process is running.
                edited = since < path.stat().st_mtime <= time.time()
                self.hashes[os.path.relpath(path, root)] = "edited" if edited else file_hash(path)


def script_hashes(arguments: Iterable[str], folder: Path) -> dict[str, str]:
    """The scripts and settings that a command names, with their local imports and Hydra configs."""
    named: list[Path] = []
    previous = ""
    for argument in arguments:
        path = folder / argument.rpartition("=")[2]
        if previous == "-m":
            named += _module_files(folder, f"{argument}.__main__")
        elif path.suffix.lower() in SCRIPT_SUFFIXES or (not previous and argument[:2] == "./"):
            named.append(path)
        previous = argument
    todo = [path for path in named if os.path.isfile(path)]  # noqa: PTH113 (any length is safe)
    roots = [folder, *(path.parent for path in todo)]
    hashes: dict[str, str] = {}
    while todo:
        path = todo.pop()
        if (key := os.path.relpath(path, folder)) in hashes:
            continue
        hashes[key] = file_hash(path)
        for node in _references(path, hashes[key]) if path.suffix == ".py" else ():
            if isinstance(node, ast.Call):
                todo += _hydra_files(path.parent, node)
                continue
            level = getattr(node, "level", 0)
            prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) and node.module else ""
            for root in path.parents[level - 1 : level] if level else roots:
                todo += [f for name in node.names for f in _module_files(root, prefix + name.name)]
    return hashes


def _hydra_files(folder: Path, call: ast.Call) -> list[Path]:
    given = {k.arg: k.value.value for k in call.keywords if isinstance(k.value, ast.Constant)}
    settings = folder / str(given.get("config_path") or ".")
    if folder.resolve().is_relative_to(settings.resolve()):  # it holds outputs and designs too
        return list(settings.glob(f"{str(given.get('config_name')).removesuffix('.yaml')}.yaml"))
    return list(settings.rglob("*.yaml"))


def _module_files(root: Path, module: str) -> Iterator[Path]:
    for part in module.split("."):
        root = root / part
        yield from filter(Path.is_file, (root.parent / f"{part}.py", root / "__init__.py"))


@functools.cache
def _references(path: Path, content_hash: str) -> list[ast.Import | ast.ImportFrom | ast.Call]:
    """A file's imports and calls of `hydra.main`. The hash keeps the cache fresh."""
    try:
        tree = ast.parse(path.read_bytes())
    except (SyntaxError, ValueError):
        return []
    return [
        node
        for node in ast.walk(tree)
        if isinstance(node, ast.Import | ast.ImportFrom)
        or (isinstance(node, ast.Call) and ast.unparse(node.func) == "hydra.main")
    ]
