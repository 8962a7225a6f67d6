"""Which cards there are, and how many runs each takes at once."""

import itertools
import math
import os
import re
import subprocess
from dataclasses import dataclass

from doe.errors import InputError

MOST_RUNS_PER_GPU = 8
USABLE_MEMORY = 0.8


@dataclass(frozen=True)
class Card:
    name: str  # as CUDA_VISIBLE_DEVICES spells it
    free_bytes: int | None = None


@dataclass(frozen=True)
class Place:
    """Where a run can go: the cards that it gets, or the CPU if there are none."""

    cards: tuple[str, ...] = ()
    free_bytes: int | None = None


def visible_cards(trust_environment: bool) -> list[Card]:
    """From nvidia-smi, so that the coordinator needs neither torch nor a CUDA context."""
    query = ["nvidia-smi", "--query-gpu=index,uuid,memory.free", "--format=csv,noheader,nounits"]
    try:
        output = subprocess.run(
            query, capture_output=True, text=True, check=True, timeout=60
        ).stdout
    except (OSError, subprocess.SubprocessError):
        output = ""
    rows = re.findall(r"^ *(\d+), *(\S+), *(\d*)", output, re.MULTILINE)
    free = {name: int(mib) << 20 if mib else None for *names, mib in rows for name in names}
    names = [row[0] for row in rows]
    if "CUDA_VISIBLE_DEVICES" in os.environ and (rows or trust_environment):
        listed = (name.strip() for name in os.environ["CUDA_VISIBLE_DEVICES"].split(","))
        # CUDA ignores the list from its first invalid entry on, such as -1.
        names = list(
            itertools.takewhile(
                lambda name: (
                    name[:4] in ("GPU-", "MIG-") or (name in free if rows else name.isdecimal())
                ),
                listed,
            )
        )
    return [Card(name, free.get(name)) for name in dict.fromkeys(names)]


def find_places(device: str, gpus_per_run: int) -> list[Place]:
    match = re.fullmatch(r"auto|cpu|cuda(?::(\d+(?:,\d+)*))?", device.lower().replace(" ", ""))
    if not match:
        raise InputError(f"--device {device}: expected auto, cpu, cuda, or a list like cuda:0,2.")
    cards = [] if match[0] == "cpu" else visible_cards(trust_environment=match[0] != "auto")
    if not cards and match[0] in ("auto", "cpu") and gpus_per_run == 1:
        return [Place()]
    indices = sorted({int(i) for i in match[1].split(",")}) if match[1] else range(len(cards))
    if not cards or indices[-1] >= len(cards):
        raise InputError(f"--device {device}: {len(cards) or 'no'} GPU(s) are visible.")
    if len(indices) < gpus_per_run:
        raise InputError(f"--gpus-per-run {gpus_per_run}: only {len(indices)} GPU(s) are in use.")
    places = []
    for start in range(0, len(indices) - gpus_per_run + 1, gpus_per_run):
        group = [cards[i] for i in indices[start : start + gpus_per_run]]
        free = min(card.free_bytes or 0 for card in group)
        places.append(Place(tuple(card.name for card in group), free or None))
    return places


@dataclass(frozen=True)
class Sharing:
    """What the user asked for, and how many runs the machine's cores can feed."""

    places: int
    cores: int
    jobs: int | None = None
    runs_per_gpu: int | None = None

    def capacity(self, place: Place, peak_bytes: int | None) -> int:
        """Unless told, a card takes one run until the most that a run holds on it is known."""
        if not place.cards:
            return self.jobs or self.cores
        if self.runs_per_gpu or self.jobs:
            return self.runs_per_gpu or math.ceil((self.jobs or 1) / self.places)
        if not peak_bytes or not place.free_bytes:
            return 1
        fits = int(USABLE_MEMORY * place.free_bytes / peak_bytes)
        return max(1, min(fits, self.cores // self.places, MOST_RUNS_PER_GPU))
