"""MapReduce jobs whose processes really die, stop and lie."""

import signal
from collections import Counter
from fractions import Fraction
from pathlib import Path

import psutil
import pytest
from whole_runs import mpiexec, wait_until

import gridquorum as gq

QUICK = {"heartbeat_timeout": 3}


def on(step, nodes):
    return [[step, node] for node in nodes]


@pytest.mark.parametrize(
    ("count", "storage", "files", "killed"),
    [(6, 3, 20, [2]), (5, 3, 10, [0, 4]), (4, "5/2", 24, [3])],
)
def test_with_nodes_killed_in_the_map_the_load_is_exactly_optimal(
    nodes, count, storage, files, killed
):
    quorum = count - len(killed)
    table = {"nodes": count, "quorum": quorum, "storage": storage, "outputs": quorum}
    nodes.write(files, options={"kill": on("map", killed)}, shuffle="coded", **table)
    ending = nodes.succeed()
    summary, optimum = ending.summary, gq.optimal_load(count, quorum, Fraction(storage))
    assert "was killed by SIGKILL" in ending.stderr
    assert (summary["status"], summary["lost"]) == ("complete", killed)
    assert Fraction(summary["payload_bytes"], summary["intermediate_bytes"]) == optimum
    assert summary["shuffle_load"] == summary["optimal_load"] == float(optimum)
    assert set(nodes.solves().values()) == {1}


@pytest.mark.parametrize("mode", ["spawn", "static"])
def test_more_deaths_than_spare_nodes_cost_only_time(nodes, mode):
    nodes.write(12, options={"kill": on("map", [0, 1, 3])}, quorum=3, storage=2, shuffle="coded")
    assert nodes.succeed("--mode", mode).summary["lost"] == [0, 1, 3]


@pytest.mark.parametrize("moment", ["send", "receive", "reduce", "write"])
def test_a_death_after_the_maps_has_nothing_mapped_that_has_a_live_copy(nodes, moment):
    table = {"quorum": 4, "storage": 2, "shuffle": "coded", "faults": {"journal": "off"}}
    nodes.write(12, 400_000, **table)
    ending = nodes.succeed("--inject", f"kill:worker:slot=1:at={moment}")
    assert "planned again" in ending.stderr
    assert ending.summary["lost"] == [1]
    assert len(nodes.calls()) == 24


def test_only_files_with_no_live_copy_are_mapped_again(nodes):
    options = {"hang": on("map", [3]), "kill": on("reduce", [0])}
    nodes.write(12, options=options, quorum=3, storage=2, faults={"journal": "off"})
    nodes.succeed()
    counts = Counter(call["index"] for call in nodes.calls() if call["node"] != 3)
    holders = [{c["node"] for c in nodes.calls() if c["index"] == file} - {3} for file in range(12)]
    # Nodes 0 to 2 hold six files each. Two of them node 0 shares with the hung node alone.
    assert counts.total() == 18 + 2
    assert all(found - {0} for found in holders)


def test_every_node_may_die_and_their_stored_values_are_not_mapped_again(nodes):
    nodes.write(6, nodes=2, quorum=2)
    ending = nodes.succeed(*(f"--inject=kill:worker:slot={slot}:at=reduce" for slot in (0, 1)))
    assert ending.stderr.count("SIGKILL") == 2
    assert len(nodes.calls()) == 6


@pytest.mark.parametrize(
    "fault",
    [
        "stop:worker:at=send",
        "corrupt:worker:at=send",
        "corrupt:worker:at=solve",
        "kill:manager:at=receive",
        "kill:manager:at=reduce",
        "kill:manager:at=write",
    ],
)
def test_an_injected_fault_is_survived(nodes, fault):
    nodes.write(12, 200_000, quorum=4, storage=2, shuffle="coded", faults=QUICK)
    nodes.succeed("--inject", fault)
    logs = nodes.folder.glob("result.h5.run/logs/*")
    assert any("injected: " in log.read_text() for log in logs)
    assert set(nodes.solves().values()) == {1}


def test_a_value_that_is_decoded_wrongly_is_fetched_and_told_of(nodes):
    nodes.write(12, 200_000, quorum=4, storage=2, shuffle="coded")
    ending = nodes.succeed("--inject", "corrupt:reducer")
    assert ending.summary["fetched_values"] == 1
    assert "failed their checksums, and were fetched uncoded" in ending.stderr


@pytest.mark.parametrize("mpi", ["openmpi", "mpich"])
def test_a_death_in_the_shuffle_is_survived_under_the_user_s_launcher(nodes, mpi):
    nodes.write(12, 400_000, quorum=4, storage=2, shuffle="coded", faults=QUICK)
    ending = nodes.run("--inject", "kill:worker:at=receive", mpi=mpi, before=mpiexec(6, mpi))
    ending.code = 0  # In recoverable mode the launcher's means nothing.
    ending.stdout = next(line for line in ending.stdout.splitlines() if line[:1] == "{")
    summary = nodes.check(ending).summary
    assert (summary["mode"], len(summary["lost"])) == ("static", 1)


def test_a_node_whose_maps_all_fail_is_done_without(nodes):
    nodes.write(9, options={"fail": on("map", [1])}, nodes=3, quorum=3)
    ending = nodes.succeed()
    assert "this node is out of order" in ending.stderr
    assert ending.summary["lost"] == [1]


def test_a_node_whose_reduces_all_fail_hands_its_outputs_on(nodes):
    nodes.write(4, options={"fail": on("reduce", [0])}, nodes=2, outputs=4)
    assert "planned again, for the nodes [1]" in nodes.succeed().stderr


def test_a_hung_node_is_not_waited_for_because_a_dead_one_has_taken_its_place(nodes):
    options = {"hang": on("map", [0]), "kill": on("map", [1])}
    nodes.write(12, options=options, quorum=3, storage=2, faults={"stall_timeout": 1000})
    assert 0 in nodes.succeed().summary["lost"]


def test_the_deadline_chooses_the_quorum(nodes):
    table = {"nodes": 4, "storage": 3, "outputs": 2, "shuffle": "coded"}
    nodes.write(4, options={"hang": on("map", [0, 2])}, faults={"deadline": 8}, **table)
    ending = nodes.succeed()
    assert "at the deadline, the quorum is 2" in ending.stderr
    assert ending.summary["shuffle_load"] == float(gq.optimal_load(4, 2, 3))


def test_a_stopped_run_resumes_on_other_nodes_without_mapping_again(nodes):
    options = {"hang": on("map", [1])}
    nodes.write(8, options=options, nodes=2)
    process = nodes.start("run", "job.toml", "--json")
    wait_until(lambda: len(nodes.calls()) == 5)
    process.send_signal(signal.SIGTERM)
    ending = nodes.finish(process)
    assert (ending.code, ending.summary["resumable"]) == (75, True)
    # The last of node 0's files may have been cut short.
    stored = [call["index"] for call in nodes.calls() if call["node"] == 0][:3]
    (nodes.folder / "go on").touch()
    nodes.write(8, options=options, nodes=3, storage=2, shuffle="coded")
    nodes.succeed("--resume")
    assert set(stored).isdisjoint(call["index"] for call in nodes.calls()[5:])
    (nodes.folder / "data" / "00003.txt").write_text("33")
    assert "times of the inputs changed" in nodes.run("--resume").stderr


@pytest.mark.parametrize("mpi", ["openmpi", "mpich"])
def test_no_shared_memory_outlives_a_run_with_a_death(nodes, mpi):
    nodes.write(3, options={"hang": on("map", [0, 1, 2])}, nodes=3, quorum=3)
    process = nodes.start("run", "job.toml", "--json", mpi=mpi)
    wait_until(lambda: len(nodes.calls()) == 3)
    ranks = [psutil.Process(call["pid"]) for call in nodes.calls()]
    mapped = {Path(part.path) for rank in ranks for part in rank.memory_maps()}
    segments = [path for path in mapped if path.parent.name == "shm" and path.exists()]
    ranks[0].kill()
    (nodes.folder / "go on").touch()
    nodes.check(nodes.finish(process))
    assert segments
    assert not any(path.exists() for path in segments)
