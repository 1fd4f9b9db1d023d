"""Schemes that grow, through the command line, against the exact solution."""

import shutil

import numpy as np
import pytest
from whole_runs import CHECKOUT

import gridquorum as gq

WHERE = np.random.default_rng(0).random((4000, 3))
GRID = {"min_level": [4, 2, 2], "max_level": [5, 3, 3], "points": "periodic"}
EXACT = np.exp(np.sin(2 * np.pi * WHERE) @ [2, 1e-2, 1e-3])
LOGGED = """
import json
import screened

def solve(grid, task):
    with open("calls.log", "a") as log:
        log.write(json.dumps({"level": grid.level, "rank": 0}) + "\\n")
    assert list(grid.level) not in task.options.get("refuses", [])
    u = screened.solve(grid, task)
    return u.T.reshape(u.shape) if task.options.get("transposes") else u
"""


def write(site, options=None, exclude=(), **tables):
    shutil.copy(CHECKOUT / "apps" / "adaptive" / "screened.py", site.folder)
    (site.folder / "logged.py").write_text(LOGGED)
    site.write(
        options, grid=GRID | {"exclude": exclude}, solver={"use": "logged.py:solve"}, **tables
    )


def finish(site, *arguments):
    """The summary, and the true mean error."""
    ending = site.run(*arguments)
    assert ending.code == 0, ending.stderr
    return ending.summary, np.abs(gq.load(site.output)(WHERE) - EXACT).mean()


def points(levels):
    return sum(2 ** sum(level) for level in levels)


def test_the_tolerance_is_met_and_a_finished_run_is_refined_with_no_grid_solved_again(site):
    write(site, pool={"reducers": 2})
    assert site.run().code == 0
    for tolerance in (1e-3, 3e-5):
        write(site, adapt={"tolerance": tolerance}, pool={"reducers": 2})
        summary, error = finish(site, "--resume")
        assert (summary["status"], summary["adapt"]["stopped_by"]) == ("complete", "tolerance")
        assert tolerance / 20 < error
        # Here the errors of solving and of interpolating mostly cancel, which no norm can see.
        assert error < summary["error_estimate"] <= tolerance
    assert not site.solved_again()
    assert summary["adapt"]["points"] == points(site.solves())
    assert finish(site, "--resume")[0] == summary


def test_a_budget_is_kept(site):
    write(site, adapt={"budget": 50_000, "tolerance": 1e-9})
    summary, _ = finish(site)
    assert summary["adapt"]["stopped_by"] == "budget"
    assert 25_000 < points(site.solves()) <= 50_000


def test_a_tolerance_beyond_the_highest_level_is_not_passed_off_as_met(site):
    write(site, adapt={"tolerance": 1e-4, "max_level": [6, 12, 12]})
    ending = site.run()
    assert (ending.code, ending.summary["resumable"]) == (1, True)
    assert "above adapt.tolerance, and adapt.max_level" in ending.summary["error"]
    assert max(level[1] for level in site.solves()) < 9


def test_growth_goes_on_after_deaths_and_round_a_grid_that_cannot_be_solved(site):
    write(site, {"refuses": [[5, 3, 2]]}, adapt={"tolerance": 1e-4}, pool={"reducers": 2})
    faults = "kill:reducer:at=reduce,kill:manager:at=reduce,kill:worker:task=5x2x2"
    summary, error = finish(site, "--inject", faults)
    assert summary["lost"] == [[5, 3, 2]]
    assert (5, 3, 2) not in gq.load(site.output).coefficients
    assert error < 1e-4


def test_growth_goes_round_an_excluded_level(site):
    write(site, exclude=[[6, 2, 2]], adapt={"tolerance": 1e-4})
    summary, error = finish(site)
    assert (summary["status"], site.solves()[6, 2, 2]) == ("complete", 0)
    assert error < 1e-4


def test_transposed_data_is_found_before_the_scheme_has_grown_far(site):
    write(site, {"transposes": True}, adapt={"tolerance": 1e-4})
    assert "stored in another order" in site.run().summary["error"]
    assert len(site.solves()) < 40


@pytest.mark.parametrize(
    ("tables", "words"),
    [
        ({"adapt": {}}, "write a tolerance, a budget, or both"),
        ({"adapt": {"tolerance": 0}}, "a number above 0"),
        ({"adapt": {"budget": 1e6, "max_level": [9, 2, 9]}}, "from [5, 3, 3] up to 60"),
        ({"adapt": {"budget": 1e6}, "grid": GRID | {"max_level": [4, 2, 2]}}, "fixes every axis"),
        ({"adapt": {"budget": 1e6}, "solver": {"use": "math:sqrt", "intervals": 2}}, "intervals"),
    ],
)
def test_a_bad_table_is_refused(tables, words):
    with pytest.raises(gq.InputError) as refusal:
        gq.Job(**{"grid": GRID, "solver": {"use": "math:sqrt"}} | tables)
    assert words in str(refusal.value)
