import hashlib
import shutil
from collections import Counter
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from doe.errors import InputError
from doe.identity import canonical
from doe.study import find_studies, open_study

STORED = Path(__file__).parent / "format_1"


def ids(runs):
    return {run.id for run in runs}


def test_ids_and_seeds_follow_the_documented_recipe(runs_of):
    def hash_of(text):
        return hashlib.sha256(text.encode()).hexdigest()[:16]

    series = hash_of('["series","t.py:f",{"a":1,"z":0.001},7,"independent","main"]')
    runs = runs_of("{a: [1.0, 2]}", fixed="{z: 1e-3}", seed=7, replicates=2)
    (run,) = (run for run in runs if run.levels == {"a": 1} and run.replicate == 2)
    assert run.id == hash_of(f'["run","{series}",2]')
    assert run.seed == int(hash_of(f'["seed","{series}",2]'), 16) // 2**33


def test_spelling_and_order_do_not_change_identity(runs_of):
    one = runs_of("{a: [1, 1000], b: [off, on]}", fixed="{x: {p: 0.0, q: [1]}, z: s}")
    two = runs_of("{b: [true, false], a: [1e3, 1.0]}", fixed="{z: 's', x: {q: [1.0], p: -0.0}}")
    assert [(run.id, run.seed) for run in one] == [(run.id, run.seed) for run in two]


def test_different_values_have_different_forms():
    values = [1, True, "1", [1], 0, False, None, "", 0.1, 0.1 + 1e-16, float("inf"), [1, 2], [2, 1]]
    assert len(set(map(canonical, values))) == len(values)


@settings(derandomize=True, max_examples=50)
@given(st.dictionaries(st.text(max_size=3), st.integers(-(2**53), 2**53)))
def test_whole_floats_are_the_integers_that_they_equal(mapping):
    assert canonical(mapping) == canonical({k: float(v) for k, v in reversed(mapping.items())})


def test_a_design_that_grows_keeps_its_runs(runs_of):
    small = runs_of("{a: [1, 2]}", fixed="{b: 5}", replicates=2)
    assert ids(small) < ids(runs_of("{a: [1, 2, 3], b: [5, 6]}", replicates=3))
    assert ids(small) == ids(runs_of("{m: {x: {a: 1}, y: {a: 2}}}", fixed="{b: 5}", replicates=2))


@pytest.mark.parametrize("change", [{"seed": 1}, {"seeds": "paired"}, {"fixed": "{b: 1}"}])
def test_other_settings_are_other_runs_with_other_seeds(runs_of, change):
    before, after = runs_of("{a: [1, 2]}"), runs_of("{a: [1, 2]}", **change)
    assert not ids(before) & ids(after)
    assert not {run.seed for run in before} & {run.seed for run in after}


def test_paired_seeds_are_shared_within_a_replicate_only(runs_of):
    factors = "{a: [1, 2], b: [3, 4]}"
    paired = runs_of(factors, replicates=3, seeds="paired")
    assert len({(run.replicate, run.seed) for run in paired}) == len({r.seed for r in paired}) == 3
    assert len({run.seed for run in runs_of(factors, replicates=3)}) == 12


def test_each_replicate_is_whole_and_in_an_order_of_its_own(runs_of):
    runs = runs_of("{a: [1, 2, 3], b: [1, 2, 3]}", replicates=4)
    orders = [tuple(run.series for run in runs[i : i + 9]) for i in range(0, 36, 9)]
    assert all(len(set(order)) == 9 for order in orders)
    assert len(set(orders)) == 4


def test_a_study_stored_in_format_1_opens_whole():
    study = open_study(STORED)
    table = study.table()
    assert not study.missing
    assert sorted(table["id"]) == sorted(path.stem for path in STORED.glob("runs/*.json"))
    assert [run.seed for run in study.runs] == [record.seed for record in study.records]
    assert Counter(table["role"]) == {"factorial": 4, "centre": 1, "control": 1, "tuning": 4}
    assert table.to_csv(index=False) == (STORED / "runs.csv").read_text()


def test_a_record_from_a_later_release_is_refused_not_redone(tmp_path):
    copy = shutil.copytree(STORED, tmp_path / "copy")
    record = next(copy.glob("runs/*.json"))
    record.write_text(record.read_text().replace('"format": 1', '"format": 2'))
    with pytest.raises(InputError, match="later release"):
        open_study(copy)


def test_a_folder_gives_its_shallowest_studies(tmp_path):
    shipped = shutil.copytree(STORED, tmp_path / "reference" / "shipped")
    assert find_studies(tmp_path) == [shipped]
    own = shutil.copytree(STORED, tmp_path / "own")
    assert find_studies(tmp_path) == find_studies(own) == [own]
    assert find_studies(tmp_path / "nowhere") == []
