import re

import pytest
from statsmodels.stats.power import TTestPower

from doe import cli

SEVEN = "factors={" + ", ".join(f"{name}: [1, 3]" for name in "ABCDEFG") + "}"


def test_the_plan_counts_done_failed_and_left_and_runs_nothing(project):
    assert project.plan() == 0
    assert "0 done, 0 failed, 8 left" in project.out
    assert not (project.path / "results").exists()
    project.write("train.py", "import random\ndef run(a, b): return random.random() / (a + b - 1)")
    project.run()
    assert project.plan("--set", "replicates=3", "--runs") == 0
    assert "6 done, 2 failed, 4 left" in project.out
    assert "failed: a=1 b=off, replicate 2: ZeroDivisionError" in project.out
    assert "Time still needed" in project.out
    assert all(record.id in project.out for record in project.study().records)
    pooled = project.study().table().groupby(["a", "b"])["y"].var().mean() ** 0.5
    assert f"sd {pooled:.3g} from the runs so far" in project.out


def test_the_plan_shows_the_textbook_aliases_of_a_saturated_fraction(project):
    generators = "design={generators: {D: A*B, E: A*C, F: B*C, G: A*B*C}}"
    assert project.plan("--set", SEVEN, generators) == 0
    assert "Resolution III." in project.out
    assert "A = B:D = C:E = F:G" in project.out


def test_the_plan_names_what_blocks_hide(project):
    project.plan("--set", "factors={a: [1, 2], b: [1, 2], c: [1, 2]}", "design={blocks: 2}")
    assert "Confounded with blocks: a:b:c" in project.out


def test_power_with_paired_seeds_is_that_of_a_t_test_on_the_replicates(project):
    project.plan("--set", "seeds=paired", "replicates=5", "--sd", "2", "--effect", "1")
    # A replicate's contrast over four cells has the standard deviation of one run.
    detectable = 2 * TTestPower().solve_power(nobs=5, alpha=0.05, power=0.8)
    needed = TTestPower().solve_power(effect_size=0.5, alpha=0.05, power=0.8)
    shown = re.search(r"80% power: (\S+)", project.out)[1]
    assert float(shown) == pytest.approx(detectable, abs=0.01)
    assert f"takes {int(needed) + 1} replicates" in project.out


@pytest.mark.parametrize("arguments", [["--sd", "-1"], ["--power", "80"], ["--response", "z"]])
def test_a_bad_option_is_bad_input(project, arguments):
    assert project.plan(*arguments) == 2
    assert len(project.err.splitlines()) == 1


def test_the_console_script_finds_its_commands(project, capfd):
    assert cli.main(["plan", "d.yaml"]) == 0
    assert cli.main(["plan", "e.yaml"]) == cli.main(["rnu"]) == 2
    assert re.findall(r"Did you mean '(.*)'", capfd.readouterr().err) == ["d.yaml", "run"]


def test_large_round_levels_are_shown_as_powers_of_ten_and_others_whole(project):
    assert project.plan("--set", "factors={a: [1e8, 100000000.5, 2.5e10], b: [off, on]}") == 0
    assert "1e8 -> 100000000.5 -> 2.5e10" in project.out
