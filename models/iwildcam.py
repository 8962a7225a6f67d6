"""iWildCam 2019 (Beery et al.), prepared as in section 4.1.3 of the paper.

The user downloads Kaggle's `iwildcam-2019-fgvc6`. Decoding it is slow, so the result is cached.
"""

import hashlib
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
from filelock import FileLock
from PIL import Image

from models.mnist import Images, cache_folder

# In the paper's pairs: deer, dog; squirrel, rodent; coyote, raccoon; cat, opossum; fox, skunk.
CATEGORIES = (1, 18, 3, 4, 11, 13, 17, 19, 10, 14)
SIZE = (88, 64)  # width, height
SPLIT_ENDS = (0.7, 0.9)  # training, validation; the rest is for testing
_COLUMNS = ["category_id", "file_name", "seq_id"]


def load(folder: Path | None) -> list[Images]:
    """The training, validation and test images."""
    if folder is None or not (folder / "train.csv").is_file():
        raise FileNotFoundError(
            "the data set 'iwildcam' is missing. Download iwildcam-2019-fgvc6 from Kaggle, put its "
            "train.csv and train_images.zip in DIR/iwildcam/ and set DOE_DATA=DIR."
        )
    frames = choose_frames(folder / "train.csv")
    key = hashlib.sha256(f"{folder.resolve()} {SIZE} {frames.to_csv()}".encode()).hexdigest()
    cache = cache_folder("iwildcam") / f"{key[:16]}.npy"
    cache.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(cache.with_suffix(".lock")):
        if not cache.exists():
            partial = cache.with_suffix(".partial.npy")
            np.save(partial, _decode(folder, list(frames["file_name"])))
            partial.replace(cache)
    images = Images(np.load(cache), frames["label"].to_numpy())
    return [images[frames["split"].to_numpy() == split] for split in range(3)]


def choose_frames(index: Path) -> pd.DataFrame:
    """The frames to use, with `label` (0-9) and `split` (0-2), whatever the order of the rows."""
    try:
        frames = pd.read_csv(index, usecols=_COLUMNS).drop_duplicates()
    except ValueError as error:
        raise ValueError(f"{index} is not iWildCam's train.csv: {error}") from None
    frames = frames.drop_duplicates("file_name", keep=False)  # labelled in two ways
    frames = frames[frames["category_id"].isin(CATEGORIES)].sort_values("file_name")
    frames = frames.assign(label=frames["category_id"].map(CATEGORIES.index))
    frames = frames.sample(frac=1, random_state=0)

    # Frames of one sequence are near copies, so a sequence is never split.
    sequences = frames.groupby("seq_id")["label"].agg(["first", "size"])
    sequences = sequences.sample(frac=1, random_state=0)
    sizes = sequences.groupby("first")["size"]
    middle = (sizes.cumsum() - sequences["size"] / 2) / sizes.transform("sum")
    split = pd.Series(np.searchsorted(SPLIT_ENDS, middle), sequences.index)
    frames = frames.assign(split=frames["seq_id"].map(split))

    counts = pd.crosstab(frames["split"], frames["label"])
    counts = counts.reindex(index=range(3), columns=range(10), fill_value=0).to_numpy()
    if not counts.all():
        category = CATEGORIES[counts.min(0).argmin()]
        raise ValueError(f"{index} has too few sequences of category {category} to split")
    partners = counts[frames["split"], frames["label"] ^ 1]
    balanced = frames[frames.groupby(["split", "label"]).cumcount() < partners]
    return balanced.sort_values("file_name", ignore_index=True)


def _decode(folder: Path, names: list[str]) -> np.ndarray:
    unpacked, archive = folder / "train_images", folder / "train_images.zip"
    if not unpacked.is_dir() and not zipfile.is_zipfile(archive):
        raise FileNotFoundError(f"{folder} has neither train_images/ nor a whole train_images.zip")
    root = unpacked if unpacked.is_dir() else zipfile.Path(archive)
    pixels = np.empty((len(names), SIZE[0] * SIZE[1]), np.uint8)
    for row, name in enumerate(names):
        try:
            with (root / name).open("rb") as file, Image.open(file) as image:
                image.draft("L", SIZE)  # lets JPEG decode at a fraction of its size
                pixels[row] = np.asarray(image.convert("L").resize(SIZE)).ravel()
        except (OSError, zipfile.BadZipFile) as error:
            raise ValueError(f"cannot read {root / name}: {error}") from None
    return pixels
