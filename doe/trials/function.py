"""A trial that is a Python function, imported once per worker."""

import functools
import importlib
import importlib.util
import inspect
import os
import pickle
import sys
import traceback
from collections.abc import Callable, Iterable
from pathlib import Path
from types import ModuleType
from typing import Any

from doe.design.model import SUPPLIED, Parameters
from doe.errors import did_you_mean
from doe.privacy import shareable_default
from doe.trials import code
from doe.trials.messages import Findings, Inquiry, Job, Refusal, TrialSpec
from doe.trials.results import plain
from doe.trials.seeding import seed_everything

NOTEBOOK_CODE = "the function"
LIBRARIES = ("torch", "numpy", "scipy", "sklearn", "jax", "tensorflow", "transformers")


class FunctionTrial:
    def __init__(self, spec: TrialSpec) -> None:
        self._spec = spec
        self._imported = code.ImportedCode()
        place, _, name = spec.name.rpartition(":")
        self._package = place.partition(".")[0]
        sys.path[:0] = [str(spec.folder), str(Path.cwd())]
        sys.argv = [place]
        seed_everything(0)  # what a module draws while it is imported is the same in all workers
        try:
            if spec.pickled:
                module, self._function = None, pickle.loads(spec.pickled)
            else:
                module = (
                    _import_file(spec.folder / place) if place[-3:] == ".py" else _import(place)
                )
                self._function = _attribute(module, name)
        except Refusal:
            raise
        except SystemExit:
            raise Refusal(
                f"{place} exits when it is imported. Put its main program under "
                "`if __name__ == '__main__':`, or run it with 'command:' instead of 'trial:'."
            ) from None
        except Exception as error:
            raise Refusal(f"{place} cannot be imported: {_located(error)}") from None
        self._root = _root(module, place) if module else spec.folder
        top, self.git_commit = code.git_facts(self._root)
        self._folders = [self._root, spec.folder, Path.cwd(), top or self._root]
        self._named = _keywords(self._function)
        self._defaults = {
            name: shareable_default(name, plain(parameter.default, keep_non_finite=True))
            for name, parameter in self._named.items()
            if parameter.default is not parameter.empty and name not in SUPPLIED
        }
        self.uses_out_dir = "out_dir" in self._named
        self.code()

    def code(self) -> dict[str, str]:
        self._imported.update(self._root, self._package, self._folders)
        pickled = {NOTEBOOK_CODE: self._spec.fingerprint} if self._spec.pickled else {}
        return self._imported.hashes | pickled

    def versions(self) -> dict[str, str]:
        found = {name: getattr(sys.modules.get(name), "__version__", None) for name in LIBRARIES}
        return {name: str(version) for name, version in found.items() if version}

    def with_defaults(self, parameters: Parameters) -> Parameters:
        return self._defaults | parameters

    def inspect(self, inquiry: Inquiry) -> Findings:
        takes_any = _takes_any(self._function)
        for parameters in inquiry.cells:
            self._check_signature(parameters, takes_any)
        self._call_attribute("check", inquiry.cells)
        costs = self._call_attribute("cost", inquiry.cells)
        now = {file: code.file_hash(self._root / file) for file in inquiry.files}
        torch = sys.modules.get("torch")
        return Findings(
            code=now | self.code(),
            costs=None if costs is None else [float(cost) for cost in costs],
            cpu_only=torch is not None and not torch.backends.cuda.is_built(),
        )

    def run(self, job: Job, device: str, progress: Callable[[float], None]) -> Any:
        supplied = zip(SUPPLIED, (job.seed, device, job.out_dir, progress), strict=True)
        extras = {name: value for name, value in supplied if name in self._named}
        folder = Path.cwd()
        seed_everything(job.seed)
        try:
            # A copy, so that a trial which changes a list does not change its own record.
            return self._function(**pickle.loads(pickle.dumps(job.parameters)), **extras)
        finally:
            os.chdir(folder)

    def _check_signature(self, parameters: Parameters, takes_any: bool) -> None:
        for name, value in parameters.items():
            if name not in self._named and not takes_any:
                hint = did_you_mean(name, [key for key in self._named if key not in SUPPLIED])
                raise Refusal(f"the trial has no parameter '{name}'.{hint}", name)
            sounds_false = isinstance(value, str) and value.lower() in ("no", "off", "false")
            if sounds_false and name in self._named and _is_boolean(self._named[name]):
                raise Refusal(
                    f"'{name}' is a boolean, and the text '{value}' would count as true. "
                    "Write off or false, without quotes.",
                    name,
                )
        for name in self._named.keys() - parameters.keys() - self._defaults.keys() - set(SUPPLIED):
            raise Refusal(f"the trial needs '{name}'. Add it to 'factors' or 'fixed'.")

    def _call_attribute(self, name: str, cells: Iterable[Parameters]) -> list[Any] | None:
        if (hook := getattr(self._function, name, None)) is None:
            return None
        named = None if _takes_any(hook) else _keywords(hook)
        try:
            return [
                hook(**{key: value for key, value in cell.items() if named is None or key in named})
                for cell in cells
            ]
        except (Exception, SystemExit) as error:
            raise Refusal(str(error) or _located(error)) from None


def _import(name: str) -> ModuleType:
    try:
        return importlib.import_module(name)
    except ModuleNotFoundError as error:
        if f"{name}.".startswith(f"{error.name}."):
            raise Refusal(f"there is no module '{name}' here or among those installed.") from None
        raise


def _import_file(path: Path) -> ModuleType:
    if not path.is_file():
        nearby = [file.name for file in path.parent.glob("*.py")]
        raise Refusal(f"there is no file {path}.{did_you_mean(path.name, nearby)}")
    sys.path.insert(0, str(path.parent))
    name = f"{path.stem}_trial" if path.stem in sys.modules else path.stem
    spec = importlib.util.spec_from_file_location(name, path)
    module = sys.modules[name] = importlib.util.module_from_spec(spec)  # type: ignore[arg-type]
    # Compiled afresh: cached bytecode misses an edit of the same size within the same second.
    exec(compile(path.read_bytes(), path, "exec"), vars(module))
    return module


def _attribute(module: ModuleType, name: str) -> Callable[..., Any]:
    try:
        function: Any = functools.reduce(getattr, name.split("."), module)
    except AttributeError:
        function = None
    if not callable(function):
        names = [key for key, value in vars(module).items() if inspect.isfunction(value)]
        raise Refusal(f"{module.__name__} has no function '{name}'.{did_you_mean(name, names)}")
    return function


def _root(module: ModuleType, place: str) -> Path:
    """The folder from which the trial's module was imported."""
    file = Path(module.__file__ or "").resolve()
    depth = 0 if place.endswith(".py") else place.count(".") + (file.name == "__init__.py")
    return file.parents[depth]


def _keywords(function: Callable[..., Any]) -> dict[str, inspect.Parameter]:
    parameters = inspect.signature(function).parameters.values()
    return {p.name: p for p in parameters if p.kind in (p.POSITIONAL_OR_KEYWORD, p.KEYWORD_ONLY)}


def _takes_any(function: Callable[..., Any]) -> bool:
    return any(p.kind is p.VAR_KEYWORD for p in inspect.signature(function).parameters.values())


def _is_boolean(parameter: inspect.Parameter) -> bool:
    return isinstance(parameter.default, bool) or parameter.annotation in (bool, "bool")


def _located(error: BaseException) -> str:
    frames = traceback.extract_tb(error.__traceback__)
    frames_in_files = [frame for frame in frames if not frame.filename.startswith("<")]
    last = frames_in_files[-1]
    where = "" if isinstance(error, SyntaxError) else f" ({last.filename}:{last.lineno})"
    return f"{type(error).__name__}: {error}{where}"
