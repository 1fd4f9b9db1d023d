"""`gridquorum check` through the real command line."""

import shutil
import sys

import pytest
import small_solvers

import gridquorum as gq

SOLVERS = """
import numpy as np
import small_solvers as s
def cells(grid, task): return s.heat("cell", "bump", grid.shape)
def vertices(grid, task): return s.heat("vertex", "bump", [2**own + 1 for own in grid.level])
def careless(grid, task):
    assert grid.level != (7, 2), "too " + "fine"
    return cells(grid, task) + 1e-4 * np.random.default_rng().random(grid.shape)
"""
PROGRAM = """
import sys, numpy as np
x, y = np.meshgrid(*(np.arange(int(n)) / int(n) for n in sys.argv[1:3]))
(np.sin(2 * np.pi * x) * (2 + np.cos(2 * np.pi * y))).tofile(sys.argv[3])
"""


def write(site, name, **tables):
    shutil.copy(small_solvers.__file__, site.folder)
    (site.folder / "solvers.py").write_text(SOLVERS)
    site.write(solver={"use": f"solvers.py:{name}"}, **tables)


def check(site, *flags):
    (scratch := site.folder / "scratch").mkdir(exist_ok=True)
    env = {"TMPDIR": str(scratch)}
    ending = site.finish(site.start("check", "job.toml", *flags, env=env))
    assert not list(scratch.glob("gridquorum*"))
    return ending


def test_a_sound_job_on_several_ranks_passes_and_leaves_no_files(site):
    site.write(grid={"max_level": [30, 30]}, pool={"ranks": 2})
    ending = check(site, "--json")
    assert (ending.code, ending.summary["status"], ending.stderr) == (0, "passed", "")
    assert ending.summary["order"] == pytest.approx([2, 2], abs=0.01)
    assert sorted(site.solves()) == list(map(tuple, ending.summary["grids"]))
    assert list(site.solved_again().values()) == [2]
    left = {path.name for path in site.folder.iterdir()}
    assert left == {"job.toml", "scripted.py", "calls.log", "scratch"}


def test_cell_centres_taken_for_periodic_points_fail_both_check_and_run(site):
    write(site, "cells", pool={"reducers": 2})
    checked, ran = check(site), site.run()
    assert (checked.code, checked.stdout.split(":")[0]) == (1, "failed (points)")
    assert (ran.code, ran.summary["status"], site.output.exists()) == (1, "failed", False)
    assert 'points = "cell"' in checked.stderr
    assert 'points = "cell"' in ran.summary["error"]


def test_a_shape_that_is_off_by_one_names_the_convention(site):
    write(site, "vertices", grid={"points": "interior"})
    report = gq.check(site.folder / "job.toml")
    assert [fault.test for fault in report.faults] == ["shape"]
    assert report.faults[0].message.endswith('points = "vertex" would fit')


def test_a_grid_that_fails_and_a_solver_that_is_random_are_both_reported(site):
    write(site, "careless", grid={"points": "cell"})
    runs, deterministic, *_ = check(site, "--json").summary["faults"]
    assert (runs["test"], deterministic["test"]) == ("runs", "deterministic")
    assert runs["message"].startswith("grid (7, 2) failed")
    assert "too fine" in runs["message"]


def test_a_program_s_raw_file_in_another_order_names_the_axes(site):
    (site.folder / "program.py").write_text(PROGRAM)
    (site.folder / "job.toml").write_text(
        "grid = { min_level = [4, 4], max_level = [4, 4], points = 'periodic' }\n"
        "[solver]\n"
        f"command = '{sys.executable} program.py {{nx}} {{ny}} {{out}}'\n"
        "inputs = ['program.py']\n"
        "format = 'raw'\n"
        "axes = ['x', 'y']\n"
    )
    ending = check(site, "--json")
    assert ending.code == 1
    assert ending.summary["error"].endswith('write axes = ["y", "x"]')


def test_a_bad_job_is_refused_before_anything_is_solved(site):
    site.write(grid={"max_level": [1, 1]})
    ending = check(site, "--json")
    assert (ending.code, site.calls()) == (2, [])
    assert ending.summary["error"].startswith("job.toml: grid: max_level")
