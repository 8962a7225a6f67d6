"""Fitted objects for many kinds of design, from seeded toy data, and a check of figure layout."""

import functools
import itertools
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.text import Text

import doe
from analysis.api import analyse, fit

LONG = {
    "model/encoder/number_of_attention_heads_per_layer": [4, 16],
    "Learning-rate schedule after the warm-up period": [
        "constant_with_linear_warmup",
        "cosine annealing with warm restarts",
    ],
    "use_gradient_checkpointing_and_mixed_precision": [False, True],
    "pretrained_checkpoint": ["google-bert/bert-base-multilingual-cased", "xlm-roberta-base"],
}
ODD = {"_a_b & c%": ["$x$", "<b>é</b>"], "=1+1 <ñ>": [1, 8], "λ #{~^}\\|": ["@a", "[b]*"]}


def grid(levels, replicates=1):
    rows = list(itertools.product(*levels.values())) * replicates
    return pd.DataFrame(rows, columns=list(levels))


def two_level(count):
    return {name: [1, 4] if i % 2 else [False, True] for i, name in enumerate("abcdefgh"[:count])}


def toy_fit(table, response="loss", **options):
    """Falling main effects, an interaction of the first two factors, and noise."""
    rng = np.random.default_rng(1)
    coded = [pd.factorize(table[name], sort=True)[0] for name in table]
    y = 10 + sum(4 * x / (i + 1) for i, x in enumerate(coded)) + rng.normal(0, 0.6, len(table))
    if len(coded) > 1:
        y -= 3 * coded[0] * coded[1]
    data = table.assign(**{response: y}, run_order=rng.permutation(len(table)) + 1)
    return fit(data, response=response, factors=list(table), **options)


def fraction():
    table = grid({name: [-1, 1] for name in "ABC"}, 2)
    return toy_fit(table.assign(D=table.A * table.B, E=-table.A * table.C))


def composite():
    star = [sign * 1.682 * np.eye(3)[i] for i in range(3) for sign in (-1, 1)]
    x = np.array([*itertools.product((-1, 1), repeat=3), *star, *np.zeros((6, 3))])
    y = 80 + x @ [1, 0.6, 0.2] - x**2 @ [1.3, 0.9, 0.3] + 0.4 * x[:, 0] * x[:, 1]
    table = pd.DataFrame(x * [5, 0.1, 20] + [85, 0.3, 170], columns=["time", "dropout", "heat"])
    noisy = y + np.random.default_rng(2).normal(0, 0.2, len(y))
    return fit(table.assign(score=noisy), "score", factors=list(table), surface=True, goal="max")


def long_names():
    made = toy_fit(grid(LONG, 3), "validation/mean_average_precision_at_iou_threshold_50")
    return replace(made, response=replace(made.response, unit="percentage points"))


def mixed():
    table = grid({"a": [False, True], "b": [1, 4], "split": ["p", "q", "r", "s"]}, 2)
    noise = np.random.default_rng(3).normal(0, 0.4, len(table))
    y = 2 * table.a + 0.3 * table.b + pd.factorize(table.split)[0] + noise
    return fit(table.assign(loss=y), "loss", factors=["a", "b"], random=["split"])


METHODS = ["sgd_with_nesterov_momentum", "adam", "adamw_decoupled", "rmsprop", "lion", "adafactor"]
DESIGNS = {
    "one": lambda: toy_fit(grid(two_level(1), 4)),
    "two": lambda: toy_fit(grid({"lr": [0.001, 0.01], "width": [64, 512]}, 3)),
    "eight": lambda: toy_fit(grid(two_level(8), 2)),
    "unreplicated": lambda: toy_fit(grid(two_level(4))),
    "fraction": fraction,
    "composite": composite,
    "three_level": lambda: toy_fit(grid({"norm": ["batch", "layer", "none"], "n": [2, 8]}, 3)),
    "many_level": lambda: toy_fit(grid({"optimiser": METHODS, "depth": [2, 4, 8]}, 3)),
    "long": long_names,
    "odd": lambda: toy_fit(grid(ODD, 2), "+cost_$ & <é>%"),
    "mixed": mixed,
}


@pytest.fixture(scope="session")
def fitted():
    return functools.cache(lambda name: DESIGNS[name]())


def layout_faults(figure):
    """Text that is cut off or overlaps other text, and panels with nothing in them."""
    drawn = {}
    draw = Text.draw

    def recording(text, renderer):
        draw(text, renderer)
        if text.get_visible() and text.get_text().strip():
            drawn[text] = Text.get_window_extent(text, renderer).padded(-1)

    canvas = FigureCanvasAgg(figure)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Text, "draw", recording)
        canvas.draw()
    page = figure.bbox
    faults = [
        f"cut off: {text.get_text()!r}"
        for text, box in drawn.items()
        if not (page.contains(*box.p0) and page.contains(*box.p1))
    ]
    faults += [
        f"overlap: {a.get_text()!r} and {b.get_text()!r}"
        for (a, first), (b, second) in itertools.combinations(drawn.items(), 2)
        if first.overlaps(second)
    ]
    return faults + ["empty panel" for axes in figure.axes if not axes.has_data()]


@pytest.fixture(scope="session")
def faults():
    return layout_faults


def toy_trial(seed, gate, size, api_key):
    """Has the lists of a continual learner, and fails once."""
    rng = np.random.default_rng(seed)
    if gate == "hard" and size == 8 and seed % 2:
        raise FloatingPointError("the loss is <b>NaN</b>")
    error = 20 - 10 * (gate == "soft") - size / 4 + rng.normal()
    return {
        "error": error,
        "error_after_task": [1.0, error / 2, error],
        "train_loss": [size / (step + 1) for step in range(20)],
        "path_entropy": [[rng.uniform(), None], [rng.uniform(), rng.uniform()]],
    }


@pytest.fixture(scope="session")
def study_fit(tmp_path_factory):
    """A real study that was started with 4 replicates and grown to 6."""
    folder = tmp_path_factory.mktemp("studies") / "toy"
    for replicates in (4, 6):
        doe.run_study(
            toy_trial,
            factors={"gate": ["hard", "soft"], "size": [2, 8]},
            fixed={"api_key": "sk-123456789"},
            replicates=replicates,
            response="error",
            display={
                "error": {"label": "Test error", "unit": "%", "lower_is_better": True},
                "size": {"label": "Cache size", "unit": "MB"},
            },
            out=folder,
            jobs=1,
            quiet=True,
        )
    return analyse(folder)[0]
