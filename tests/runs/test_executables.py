"""Whole runs of a program that crashes, hangs and writes too little."""

PROGRAM = """
import os, signal, subprocess, sys
import numpy as np
from scripted import solution

level, out = tuple(map(int, sys.argv[1].split(","))), sys.argv[2]
np.save(out, solution(level, [np.arange(2**own) / 2**own for own in level]).T)
if os.getcwd().endswith("try-1"):
    subprocess.Popen(["sleep", "600"], start_new_session=True)
    print("last words on", level, flush=True)
    if level == (2, 5):
        os.kill(os.getpid(), signal.SIGKILL)
    if level == (3, 4):
        os.truncate(out, 200)
    if level == (4, 3):
        os.remove(out)
    if level == (5, 2):
        signal.pause()
"""


def write(site, faults=None, **keys):
    (site.folder / "program.py").write_text(PROGRAM)
    solver = {"use": "", "command": "python program.py {level} {out}", "axes": ["y", "x"]}
    # With a second cohort, a copy would overtake the program that hangs.
    tables = {"grid": {"max_level": [5, 5]}, "pool": {"cohorts": 1}, "faults": faults or {}}
    site.write(solver=solver | keys, **tables)


def test_a_crash_a_hang_and_a_short_or_missing_file_are_faults_like_any_other(site):
    write(site, {"on_loss": "retry", "task_limit": 5})
    ending = site.succeed()
    assert ending.summary["status"] == "complete"
    for words in ["SIGKILL", "cannot be used", "wrote no", "passed the task_limit"]:
        assert words in ending.stderr
    for level in [(2, 5), (3, 4), (4, 3), (5, 2)]:
        assert f"last words on {level}" in ending.stderr
    assert "Traceback" not in ending.stderr

    (site.folder / "program.py").write_text(PROGRAM + "# edited")
    ending = site.run("--resume")
    assert (ending.code, "program.py changed" in ending.stderr) == (2, True)


def test_a_transposed_array_fails_the_run_and_the_setting_that_fits_is_named(site):
    write(site, axes=["x", "y"])
    ending = site.run()
    assert (ending.code, site.output.exists()) == (1, False)
    assert 'solver.axes = ["y", "x"] would fit' in ending.stderr


def test_an_unknown_placeholder_exits_2_before_anything_starts(site):
    write(site, command="python program.py {levels} {out}")
    ending = site.run()
    assert (ending.code, "{levels}" in ending.stderr) == (2, True)
    assert not list(site.folder.glob("result.h5*"))
