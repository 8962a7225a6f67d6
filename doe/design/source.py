"""Finding a design file, applying `--set`, and naming the study that results."""

import copy
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import quote

from doe.design import document
from doe.design.document import Entry
from doe.design.model import Design
from doe.design.parse import KEYS, parse_design
from doe.errors import InputError, did_you_mean
from doe.identity import digest

SHIPPED = Path(__file__).parents[2] / "designs"
SUFFIXES = (".yaml", ".yml")
# Overriding these leaves every finished run in the study's table.
SAME_STUDY = ("replicates", "response", "design", "display", "timeout", "slurm", "unseeded")


def locate(name: str | Path) -> Path:
    """A design by its path, by its study's folder, or by its name in `designs/`."""
    path = Path(name).expanduser()
    places = [path, Path("designs", path), SHIPPED / path]
    if path.parent == Path("designs"):
        places.append(SHIPPED / path.name)
    files = [Path(f"{place}{suffix}") for place in places for suffix in ("", *SUFFIXES)]
    for file in [path, path / "design.yaml", *files]:
        if file.is_file():
            return file
    nearby = [str(file) for suffix in SUFFIXES for file in sorted(path.parent.glob(f"*{suffix}"))]
    shipped = [file.stem for file in sorted(SHIPPED.glob("*.yaml"))]
    raise InputError(f"{name}: no such design file.{did_you_mean(name, nearby + shipped)}")


def read_design(path: Path, overrides: Sequence[str] = ()) -> Design:
    try:
        with path.open(encoding="utf-8-sig") as file:
            text = file.read(document.MAX_BYTES + 1)
    except UnicodeDecodeError:
        raise InputError(f"{path}: this is not UTF-8 text. Save it as UTF-8.") from None
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}.") from None
    root = document.load(text, str(path))
    # A study holds a copy of its design, but not the code that stood beside the original.
    folder = Path.cwd() if _is_stored(path) else path.resolve().parent
    if overrides:
        return parse_design(override(root, overrides), folder)
    return parse_design(root, folder, text)


def override(root: Entry, overrides: Sequence[str]) -> Entry:
    root.mapping(KEYS)
    data, origins = copy.deepcopy(root.value or {}), dict(root.origins)
    for setting in overrides:
        key, text = _split(setting)
        value = document.load(text, f"--set {key}").value
        current = Entry(data, origins)
        if key in KEYS and key not in current["fixed"].mapping():
            keys: document.Keys = (key,)
            data[key] = value
        elif key in current["factors"].mapping() and isinstance(value, list | dict):
            keys = ("factors", key)
            data["factors"][key] = value
        else:
            keys = ("fixed", key)
            current["fixed"].mapping()
            (data.get("factors") or {}).pop(key, None)
            data["fixed"] = (data.get("fixed") or {}) | {key: value}
        origins = {old: place for old, place in origins.items() if old[: len(keys)] != keys}
        origins[keys] = f"--set {setting}"
    return Entry(data, origins)


def study_folder(path: Path, overrides: Sequence[str] = ()) -> Path:
    """`results/<stem>`, followed by the overrides that make it another study."""
    base = path.parent if _is_stored(path) else Path("results", path.stem)
    settings = dict(map(_split, overrides))
    named = [f"{key}={settings[key]}" for key in sorted(settings) if key not in SAME_STUDY]
    if not named:
        return base
    suffix = quote(",".join(named), safe="=,+")
    if len(suffix) > 100:
        suffix = f"{suffix[:80]}~{digest(suffix)}"
    return base.parent / f"{base.resolve().name}@{suffix}"


def _is_stored(path: Path) -> bool:
    return path.name == "design.yaml" and path.with_name("runs.csv").is_file()


def _split(setting: str) -> tuple[str, str]:
    key, _, text = (part.strip() for part in setting.partition("="))
    if not key or not text:
        raise InputError(f"--set {setting}: expected KEY=VALUE, such as epochs=1.")
    return key, text
