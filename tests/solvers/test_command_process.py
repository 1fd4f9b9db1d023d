"""Nothing that a program has started outlives it, or its caller."""

import multiprocessing
import os
from pathlib import Path

import pytest
from whole_runs import wait_until

from gridquorum.solvers.command.process import Process

# A child, a daemon in a session of its own, and the shell; none of them heeds SIGTERM.
FAMILY = """
trap '' TERM
sleep 600 & echo $! > born
(setsid sleep 600 & echo $! >> born)
echo $$ >> born; mv born pids
"""


def family(folder, ending, **more):
    return Process(
        ["sh", "-c", FAMILY + ending], folder, dict(os.environ), os.sched_getaffinity(0), **more
    )


def living(folder):
    return [pid for pid in (folder / "pids").read_text().split() if Path("/proc", pid).exists()]


@pytest.mark.parametrize(("ending", "status"), [("exit 0", 0), ("kill -KILL $$", 137)])
def test_a_program_s_children_end_with_it(tmp_path, ending, status):
    assert family(tmp_path, ending).run() == status
    assert living(tmp_path) == []


def test_a_program_and_its_children_end_when_their_caller_is_killed(tmp_path):
    caller = multiprocessing.get_context("spawn").Process(target=family(tmp_path, "wait").run)
    caller.start()
    wait_until((tmp_path / "pids").exists)
    assert len(living(tmp_path)) == 3
    caller.kill()
    caller.join()
    wait_until(lambda: not living(tmp_path))
