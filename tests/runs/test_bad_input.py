"""Mistakes in a job or a solver end the run with their cause, and with no result."""

import pytest
from whole_runs import mpiexec

import gridquorum as gq


@pytest.mark.parametrize(
    ("tables", "words"),
    [
        ({"faults": {"on_loss": "skip"}}, ["faults.on_loss", '"skip"', '"drop"']),
        ({"grid": {"max_level": [40, 40]}}, ["grid.max_level", "GiB", "points"]),
        ({"grid": {"min_level": [1] * 20, "max_level": 30}}, ["levels", "limit"]),
        ({"solver": {"use": "advection", "options": {"dt": 1}}}, ["solver.options.dt", "1"]),
        ({"solver": {"use": "heat.py:solve"}}, ["solver.use", "heat.py", "No such file"]),
        ({"solver": {"cost": "old.h5"}}, ["solver.cost", "old.h5"]),
        ({"grid": {"min_level": [0, 2], "points": "interior"}}, ["grid.min_level", "interior"]),
        ({"pool": {"cohorts": 100_000}}, ["pool", "memory"]),
    ],
)
def test_a_bad_job_file_gets_exit_2_before_anything_starts(site, tables, words):
    site.write(**tables)
    ending = site.run(before=["sh", "-c", 'ulimit -v 2000000; exec "$@"', "sh"])
    assert (ending.code, ending.summary["status"]) == (2, "failed")
    assert all(word in ending.stderr for word in ["job.toml", *words]), ending.stderr
    assert not list(site.folder.glob("result*"))


@pytest.mark.parametrize("mistake", ["job", "output"])
def test_under_mpiexec_a_mistake_is_told_once(site, mistake):
    site.write(pool={"ranks": 0 if mistake == "job" else 1})
    site.output.touch()
    ending = site.run(before=mpiexec(3, recovery=False))
    assert (ending.code, ending.stderr.count("gridquorum: ")) == (2, 1)


@pytest.mark.parametrize("ranks", [1, 2])
def test_a_solver_that_always_raises_is_shown_once_with_its_traceback_and_grid(site, ranks):
    site.write({"acts": {"all": "raise!"}}, pool={"ranks": ranks})
    ending = site.run()
    assert (ending.code, ending.summary["status"], site.output.exists()) == (1, "failed", False)
    assert ending.stderr.count("ValueError: the flux is negative") == 1
    before, _, traceback = ending.stderr.partition("Traceback")
    assert "grid (" in before
    assert "scripted.py" in traceback.splitlines()[1]
    assert "the flux is negative" in ending.summary["solver_error"]
    assert len(site.calls()) < 10


def test_python_gets_the_solver_s_traceback_in_the_exception(site):
    (site.folder / "broken.py").write_text("import absent\ndef solve(grid, task): pass")
    site.write(solver={"use": "broken.py:solve"})
    with pytest.raises(gq.RunError, match="No module named 'absent'") as caught:
        gq.run(site.folder / "job.toml", site.output)
    assert caught.value.summary["status"] == "failed"


@pytest.mark.parametrize(("act", "words"), [("gap", "leave a gap"), ("overlap", "overlap")])
def test_a_grid_with_a_gap_or_an_overlap_is_an_error(site, act, words):
    site.write({"acts": {"4x5": act}}, pool={"ranks": 2})
    ending = site.run()
    assert (ending.code, site.output.exists()) == (1, False)
    assert f"grid (4, 5): the blocks {words} at the point" in ending.stderr


def test_a_transposed_array_is_an_error(site):
    solver = "import numpy as np\ndef solve(grid, task): return np.ones(grid.shape).T"
    (site.folder / "transposed.py").write_text(solver)
    site.write(solver={"use": "transposed.py:solve"})
    ending = site.run()
    assert (ending.code, site.output.exists()) == (1, False)
    assert "the solver returned an array of the shape" in ending.stderr
