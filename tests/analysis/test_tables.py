"""Other people's tables: reading them, and telling their columns apart."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx

from analysis import api
from analysis.as_json import to_json
from analysis.factors import low_to_high
from doe.errors import InputError


@pytest.fixture
def sweep(factorial):
    table = factorial(norm=["None", "NA"], lr=[0.001, 0.01], width=[512, 2048])
    return table.assign(y=(2 + table.y / 4 + 50 * table.lr).round(4))


@pytest.fixture
def read(tmp_path):
    def analyse(content, **options):
        path = tmp_path / "table.csv"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return api.analyse(path, **options)[0]

    return analyse


def effects(fit):
    return [term.effect for term in fit.terms]


SAVED = {
    "plain": lambda t: t.to_csv(index=False),
    "index column": lambda t: t.to_csv(),
    "semicolons and decimal commas": lambda t: t.to_csv(index=False, sep=";", decimal=","),
    "quoted decimal commas": lambda t: t.to_csv(index=False, decimal=","),
    "utf-16 tabs": lambda t: t.to_csv(index=False, sep="\t").encode("utf-16"),
    "windows": lambda t: ("Résultats\r\n" + t.to_csv(index=False)).encode("cp1252"),
    "bom and title": lambda t: "\ufeffMy sweep,,,,\n,,,,\n" + t.to_csv(index=False) + "\n,,,,\n",
    "thousands": lambda t: t.to_csv(index=False).replace(",2048,", ',"2,048",'),
    "total row": lambda t: t.to_csv(index=False) + "Total,,,,55.2\n",
    "two files joined": lambda t: t[:7].to_csv(index=False) + t[7:].to_csv(index=False),
    "case and spaces": lambda t: t.to_csv(index=False).replace("None,", " none , ", 2),
    "percent signs": lambda t: t.assign(y=t.y.astype(str) + "%").to_csv(index=False),
    "reversed": lambda t: t[::-1].to_csv(index=False),
}


@pytest.mark.parametrize("how", SAVED)
def test_a_file_reads_the_same_however_it_was_saved(sweep, read, how):
    fit = read(SAVED[how](sweep))
    assert [f.levels for f in fit.factors] == [("NA", "None"), (0.001, 0.01), (512, 2048)]
    assert effects(fit) == approx(effects(api.fit(sweep)))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "no table"),
        ("a,y\n", "no rows"),
        (b"PK\x03\x04\x00\x00\x81\x8d", "not a text table"),
        ("1,2.5\n2,3.5\n", "line 1 should name the columns"),
        ("a,a,y\n1,2,3\n2,1,4\n", "two columns are called 'a'"),
        ("a,y\np,1\np,2\nq,3,5\nq,4\n", "line 4 has 3 cells"),
        ("a;y\np;1,234\nq;2,345\n", "line 2: y is '1,234'"),
        ("a,y\n" + "1,2.5\n2,3.5\n1,4.1\n2,0.1\n" * 2 + "n/a,7\n", "line 10 has 'n/a'"),
        ("a,y\np,1.5\np,2.o\nq,3\nq,4\n", "line 3 has '2.o'"),
        ("a,y\nadam.,7\n" + "adam,2.5\nsgd,3.5\nadam,4.1\nsgd,0.1\n" * 2, "only in line 2"),
    ],
)
def test_a_bad_file_is_refused_with_the_cause(read, content, cause):
    with pytest.raises(InputError, match=cause):
        read(content)


def exports(t):
    n = np.arange(len(t))
    times = pd.date_range("2026-01-01", periods=len(t), freq="h").astype(str)
    settings = t[["norm", "lr", "width"]]
    wandb = {
        "Name": [f"run-{i}" for i in n], "State": "finished", "Notes": "-", "User": "someone",
        "Created": times, "Runtime": 60 + n % 5, "Sweep": "x1", **settings, "epochs": 10,
        "seed": t.replicate, "_step": 99, "best_epoch": 3 + n % 7 // 3, "val/loss": t.y,
        "n_params": t.width * 10, "grad_norm": t.y**2, "api_key": "hunter2",
    }  # fmt: skip
    mlflow = {
        "run_id": n, "status": "FINISHED", "start_time": times, "metrics.loss": t.y,
        **settings.add_prefix("params."), "params.seed": n, "tags.mlflow.user": n % 2,
    }  # fmt: skip
    optuna = {
        "number": n, "value": t.y, "datetime_start": times, "duration": "0 days 00:00:01",
        **settings.add_prefix("params_"), "system_attrs_grid_id": n, "state": "COMPLETE",
    }  # fmt: skip
    ray = {
        "loss": t.y, "done": n % 2 == 0, "training_iteration": 1 + n % 3, "trial_id": n,
        "time_total_s": n / 7, **settings.add_prefix("config/"), "logdir": times, "pid": n % 4,
    }  # fmt: skip
    return {"wandb": wandb, "mlflow": mlflow, "optuna": optuna, "ray": ray}


@pytest.mark.parametrize("tracker", ["wandb", "mlflow", "optuna", "ray"])
def test_a_trackers_export_needs_no_options(sweep, read, tracker):
    fit = read(pd.DataFrame(exports(sweep)[tracker]).to_csv(index=False))
    assert [factor.label for factor in fit.factors] == ["norm", "lr", "width"]
    assert (fit.errors, effects(fit)) == ("unequal", approx(effects(api.fit(sweep))))
    assert any(note.startswith("Taken as factors") for note in fit.notes)
    assert "hunter2" not in to_json([fit])


def test_failed_rows_are_counted_and_their_results_unused(sweep, read):
    table = sweep.assign(State="finished").astype({"y": object})
    table.loc[0, ["State", "y"]] = "crashed", 1e9
    table.loc[[3, 6], "y"] = "OOM", None
    fit = read(table.to_csv(index=False))
    assert (fit.n_runs, fit.n_failed) == (21, 3)
    assert effects(fit) == approx(effects(api.fit(sweep.drop([0, 3, 6]))))


def test_a_setting_changed_in_a_few_runs_is_noticed(sweep):
    table = sweep.assign(accum=np.where(sweep.index % 7 == 0, 4, 1))
    assert "accum" in [factor.name for factor in api.fit(table).factors]


def test_a_balanced_column_is_a_factor_whatever_its_name(factorial):
    fit = api.fit(factorial(f0=[-1, 1], f1=[-1, 1], precision=[16, 32]))
    assert [factor.name for factor in fit.factors] == ["f0", "f1", "precision"]


@pytest.mark.parametrize(
    "levels",
    [
        (2, 10),
        (False, True),
        ("off", "auto"),
        ("No", "Batch"),
        ("-", "+"),
        ("dib", "Rir"),
        ("low", "medium", "high"),
    ],
)
def test_levels_go_from_low_to_high(levels):
    assert low_to_high(reversed(levels)) == levels


def test_levels_can_be_reversed_or_chosen(sweep, factorial):
    reverse = api.fit(sweep, levels={"lr": ["1e-2", "1e-3"]})
    assert reverse.term("lr").effect == approx(-api.fit(sweep).term("lr").effect)
    table = factorial(a=list("pqr"))
    means = table.groupby("a").y.mean()
    assert api.fit(table, levels={"a": ["r", "p"]}).term("a").effect == approx(means.p - means.r)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"factors": ["widht"]}, "Did you mean 'width'"),
        ({"levels": {"lr": [0.001, 0.5]}}, "no level of lr"),
        ({"factors": ["lr"], "block": "lr"}, "two parts"),
        ({"confidence": 95}, "such as 0.95"),
        ({"errors": "welch"}, "unequal or pooled"),
        ({"surface": True}, "three or more levels"),
        ({"relative": True}, "control"),
    ],
)
def test_a_bad_option_is_refused_with_the_cause(sweep, options, cause):
    with pytest.raises(InputError, match=cause):
        api.fit(sweep, **options)
