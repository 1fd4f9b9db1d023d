"""Workers that die, hang, lag or lie, by real signals to real processes."""

from contextlib import suppress
from pathlib import Path

import pytest
from whole_runs import assert_is_its_formula, mpiexec, wait_until

import gridquorum as gq

DROP, RETRY = {"on_loss": "drop"}, {"on_loss": "retry"}
MPIS = ["openmpi", "mpich"]
SCHEME = gq.Scheme((2, 2), (7, 7))


@pytest.mark.parametrize("mpi", MPIS)
def test_drop_finishes_on_the_optimal_formula_and_never_solves_the_grid_again(site, mpi):
    site.write({"acts": {"4x5": "kill"}}, pool={"ranks": 2, "reducers": 2}, faults=DROP)
    summary = site.succeed(mpi=mpi).summary
    assert (summary["status"], summary["lost"]) == ("degraded", [[4, 5]])
    assert gq.load(site.output).coefficients == SCHEME.coefficients([(4, 5)])
    assert 1 < summary["error_growth"] < 3
    assert not site.solved_again()


@pytest.mark.parametrize("mpi", MPIS)
def test_retry_replaces_the_only_cohort_however_it_ends(site, mpi):
    acts = {"4x5": "kill", "5x4": "segfault", "3x6": "exit", "6x3": "stop"}
    faults = RETRY | {"heartbeat_timeout": 2}
    site.write({"acts": acts}, pool={"cohorts": 1, "ranks": 2}, faults=faults)
    ending = site.succeed(mpi=mpi)
    assert ending.summary["status"] == "complete"
    assert site.solved_again() == {(4, 5): 2, (5, 4): 2, (3, 6): 2, (6, 3): 2}
    for reason in ("by SIGKILL", "by SIGSEGV", "exited with status 0", "was stopped for 2 s"):
        assert reason in ending.stderr


def test_a_solver_s_abort_is_survived(site):
    site.write({"acts": {"4x5": "abort"}}, pool={"ranks": 2}, faults=RETRY)
    assert site.succeed().summary["status"] == "complete"


def test_a_further_grid_is_solved_when_the_diagonal_pair_is_lost(site):
    faults = DROP | {"max_error_growth": 10}
    site.write({"acts": {"4x5": "kill", "3x4": "kill"}}, faults=faults)
    assert site.succeed().summary["lost"] == [[3, 4], [4, 5]]
    formula = gq.load(site.output).coefficients
    assert formula == SCHEME.coefficients([(4, 5), (3, 4)])
    assert min(map(sum, formula)) == 6


def test_a_lost_grid_is_sampled_from_a_finer_one_if_the_user_chooses(site):
    faults = DROP | {"recovery": "sample"}
    site.write({"acts": {"3x5": "kill"}}, pool={"reducers": 2}, faults=faults)
    summary = site.succeed().summary
    assert (summary["status"], summary["sampled"]) == ("degraded", [[[3, 5], [3, 6]]])
    assert gq.load(site.output).coefficients == SCHEME.coefficients()
    assert summary["error_growth"] > 1


def test_a_run_with_no_formula_left_says_so(site):
    site.write({"acts": {"all": "kill"}}, grid={"max_level": [2, 2]}, faults=DROP)
    ending = site.run()
    assert (ending.code, ending.summary["status"], ending.summary["lost"]) == (
        1,
        "failed",
        [[2, 2]],
    )
    assert "formula" in ending.stderr
    assert not site.output.exists()


@pytest.mark.parametrize("mpi", MPIS)
@pytest.mark.parametrize("mode", ["spawn", "static"])
def test_half_sent_grid_is_never_combined(site, mpi, mode):
    grid, pool = {"min_level": [8, 8], "max_level": [12, 12]}, {"ranks": 2, "reducers": 2}
    site.write(grid=grid, pool=pool, faults=DROP)
    inject = "kill:worker:at=send:task=10x10:rank=1"
    assert site.succeed("--mode", mode, "--inject", inject, mpi=mpi).summary["lost"] == [[10, 10]]


@pytest.mark.parametrize("mpi", MPIS)
@pytest.mark.parametrize("mode", ["spawn", "static"])
def test_a_death_before_mpi_init_is_survived(site, mpi, mode):
    site.write(pool={"ranks": 2})
    ending = site.succeed("--mode", mode, "--inject", "kill:worker:at=start", mpi=mpi)
    assert "before MPI had started" in ending.stderr
    assert ending.summary["status"] == "complete"


@pytest.mark.parametrize("mpi", MPIS)
def test_a_static_pool_under_the_user_s_mpiexec_goes_on_without_a_cohort(site, mpi):
    site.write({"acts": {"4x5": "kill"}}, pool={"ranks": 2}, faults=RETRY)
    summary = site.succeed(mpi=mpi, before=mpiexec(7, mpi)).summary
    assert (summary["status"], summary["mode"]) == ("complete", "static")
    assert site.solved_again() == {(4, 5): 2}


def test_a_static_cohort_outlives_an_exception_on_one_rank(site):
    pool = {"cohorts": 1, "ranks": 2, "mode": "static"}
    site.write({"acts": {"4x5": "raise"}}, pool=pool, faults=RETRY)
    assert site.succeed().stderr.count("Traceback") == 1
    assert len({call["pid"] for call in site.calls()}) == 1


def test_a_solver_that_holds_the_gil_is_not_dead(site):
    site.write({"acts": {"4x5": "gil 6"}}, pool={"cohorts": 1}, faults={"heartbeat_timeout": 1.5})
    assert site.succeed().summary["status"] == "complete"
    assert not site.solved_again()


def test_an_mpi_deadlock_on_the_only_cohort_is_ended_and_retried(site):
    faults = RETRY | {"stall_timeout": 2}
    site.write({"acts": {"4x5": "deadlock"}}, pool={"cohorts": 1, "ranks": 2}, faults=faults)
    assert "showed no progress" in site.succeed().stderr
    assert site.solved_again() == {(4, 5): 2}


def test_a_straggler_gets_a_second_copy_which_wins(site):
    site.write({"acts": {"4x5": "wait"}})
    ending = site.succeed()
    assert "grid (4, 5) lags" in ending.stderr
    assert (ending.summary["status"], site.solved_again()) == ("complete", {(4, 5): 2})


def test_a_task_ends_at_the_user_s_own_limit(site):
    faults = DROP | {"task_limit": "2s"}
    site.write({"acts": {"4x5": "wait"}}, pool={"cohorts": 1}, faults=faults)
    assert site.succeed().summary["lost"] == [[4, 5]]


def test_nan_is_refused_and_an_odd_grid_is_solved_until_two_answers_agree(site):
    acts = {"4x5": "nan", "7x2": "spike", "2x5": "spike"}
    site.write({"acts": acts}, grid={"points": ["vertex", "interior"]}, faults=RETRY)
    assert "nan at the point [16, 30]" in site.succeed().stderr
    assert site.solved_again() == {(4, 5): 2, (7, 2): 3, (2, 5): 3}


def test_a_grid_that_never_gives_the_same_answer_twice_is_dropped(site):
    site.write({"acts": {"4x5": "spike!"}})
    assert site.succeed().summary["lost"] == [[4, 5]]


def test_a_transfer_that_fails_its_checksum_is_not_used(site):
    site.write(grid={"min_level": [6, 6], "max_level": [10, 10]}, faults=DROP)
    ending = site.succeed("--inject", "corrupt:worker:at=send:task=8x8")
    assert "failed its checksum" in ending.stderr
    assert ending.summary["status"] == "complete"


def test_a_grid_that_fails_each_time_is_tried_three_times_and_dropped(site):
    site.write({"acts": {"4x5": "raise!"}}, faults=RETRY)
    ending = site.succeed()
    assert (ending.summary["lost"], site.solved_again()) == ([[4, 5]], {(4, 5): 3})
    assert ending.stderr.count("the flux is negative") == 1


def test_a_loss_over_the_budget_gives_no_result_until_it_is_resumed(site):
    site.write({"acts": {"4x5": "kill"}}, faults=DROP | {"max_error_growth": 1.05})
    ending = site.run()
    assert (ending.code, site.output.exists()) == (1, False)
    assert "max_error_growth is 1.05" in ending.summary["error"]
    assert site.succeed("--resume").summary["status"] == "complete"
    assert site.solved_again() == {(4, 5): 2}


def test_the_user_s_own_models_order_the_grids_and_judge_the_formula(site):
    (site.folder / "models.py").write_text(
        "def cost(level): return 100 ** level[0] + level[1]\n"
        "def size(level): return 1.0\n"
        "def accept(formula, lost): return (7, 2) in formula\n"
    )
    faults = DROP | {"error_model": "models.py:size", "accept": "models.py:accept"}
    tables = {"solver": {"cost": "models.py:cost"}, "pool": {"cohorts": 1}, "faults": faults}
    site.write({"acts": {"4x5": "raise"}}, **tables)
    summary = site.succeed().summary
    assert (summary["error_estimate"], summary["error_growth"]) == (3, 1.5)
    assert [call["level"][0] for call in site.calls()][:6] == [2, 2, 2, 7, 6, 6]
    site.write({"acts": {"7x2": "raise"}}, **tables)
    assert "models.py:accept does not accept" in site.run("--overwrite").summary["error"]


def test_an_earlier_result_gives_the_costs(site):
    site.write({"acts": {"4x4": "gil 1"}}, pool={"cohorts": 1})
    assert site.run("--out", "earlier.h5").code == 0
    (site.folder / "calls.log").unlink()
    site.write(solver={"cost": "earlier.h5"}, pool={"cohorts": 1})
    site.succeed()
    assert site.calls()[3]["level"] == (4, 4)


def test_at_the_deadline_the_finished_coarse_grids_give_the_result(site):
    acts = {f"{i}x{9 - i}": "wait" for i in range(2, 8)}
    site.write({"acts": acts}, faults={"deadline": 8, "max_error_growth": 100})
    ending = site.succeed()
    assert ending.summary["status"] == "degraded"
    assert gq.load(site.output).coefficients == gq.Scheme((2, 2), (6, 6)).coefficients()
    assert 2 < ending.summary["error_growth"] < 6


def test_under_a_wall_time_the_grids_go_from_coarse_to_fine(site):
    site.write(pool={"cohorts": 1})
    site.succeed(env={"PBS_WALLTIME": "3600"})
    assert [sum(call["level"]) for call in site.calls()] == sorted(map(sum, SCHEME.levels))


def test_a_result_at_the_deadline_that_is_over_the_budget_is_marked_as_stopped(site):
    acts = {f"{i}x{8 - i}": "wait" for i in range(2, 7)}
    site.write({"acts": acts}, faults={"deadline": 8})
    ending = site.run()
    assert (ending.code, ending.summary["status"]) == (75, "stopped")
    assert_is_its_formula(gq.load(site.output))
    (site.folder / "go").touch()
    site.write({"acts": acts})
    assert site.succeed("--resume").summary["status"] == "complete"


def test_a_grid_on_which_the_solver_blows_up_gives_no_result(site):
    site.write({"acts": {"7x2": "unstable!"}}, grid={"points": "interior"}, pool={"ranks": 1})
    ending = site.run()
    assert (ending.code, site.output.exists(), site.solved_again()) == (1, False, {(7, 2): 2})
    assert ending.summary["error"].startswith("grid (7, 2) reaches")
    assert "probably unstable" in ending.stderr


@pytest.mark.parametrize("mpi", MPIS)
def test_deaths_within_mpi_init_cost_no_manager(site, mpi):
    site.write({"acts": {"4x4": "wait!"}}, pool={"cohorts": 1, "managers": 1}, faults=RETRY)
    process, killed = site.start("run", "job.toml", "--json", mpi=mpi), []

    def starting():
        worker = site.member("cohort-0")
        with suppress(OSError):
            if worker and worker not in killed:
                return "libmpi" in Path(f"/proc/{worker.pid}/maps").read_text() and worker

    for _ in range(2):
        killed.append(wait_until(starting))
        killed[-1].kill()
    (site.folder / "go").touch()
    assert site.check(site.finish(process)).stderr.count("was killed by SIGKILL") == 2


def test_a_solver_that_hangs_on_every_grid_ends_the_run(site):
    site.write({"acts": {"all": "wait!"}}, pool={"cohorts": 1}, faults={"stall_timeout": 0.02})
    ending = site.run()
    assert (ending.code, "call task.progress" in ending.summary["error"]) == (1, True)


def test_a_value_survives_a_lost_grid_and_a_dead_reducer(site):
    (site.folder / "value.py").write_text(
        "def solve(grid, task): return (1 + 4.0 ** -grid.level[0]) * (2 + 4.0 ** -grid.level[1])"
    )
    solver = {"use": "value.py:solve", "returns": "value"}
    site.write(solver=solver, pool={"ranks": 2, "reducers": 2}, faults=DROP)
    summary = site.run(
        "--inject", "kill:worker:task=4x5", "--inject", "kill:reducer:slot=0"
    ).summary
    assert (summary["status"], summary["lost"]) == ("degraded", [[4, 5]])
    formula = SCHEME.coefficients([(4, 5)])
    expected = sum(c * (1 + 4.0**-i) * (2 + 4.0**-j) for (i, j), c in formula.items())
    result = gq.load(site.output)
    assert result.value == summary["value"] == pytest.approx(expected, rel=1e-14)
    with pytest.raises(gq.InputError, match=r"use \.value"):
        result.to_grid((3, 3))
