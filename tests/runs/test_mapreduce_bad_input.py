"""Mistakes in a MapReduce job end it at once, and are named."""

import pytest

import gridquorum as gq
from gridquorum.cli.main import main
from gridquorum.workloads.mapreduce.inputs import find_inputs


@pytest.mark.parametrize(
    ("table", "words"),
    [
        ({"nodes": 6, "quorum": 4, "storage": 2}, "storage: found 2; write at least 3"),
        ({"nodes": 6, "quorum": 4, "storage": 2.9}, "write at least 3"),
        ({"storage": 0}, "write at least 1"),
        ({"storage": 5}, "at most 4"),
        ({"storage": "1/0"}, "write a number"),
        ({"quorum": 5}, "quorum: found 5; write at most 4"),
        ({"inputs": "data/*.npy"}, 'no file matches "data/*.npy"'),
        ({"inputs": "*.lost"}, "link.lost cannot be read"),
        ({"nodes": 61, "storage": 30, "shuffle": "coded"}, "too large to hold"),
        ({"nodes": 100_000, "storage": 50_000}, "too large to hold"),
        ({"nodes": 8, "storage": 8, "outputs": 10**6}, "too large to hold"),
        ({"use": "sort"}, "data/00000.txt ends in a partial record"),
        ({"use": "staged.py:map_file"}, "with no function"),
        ({"use": "scripted.py"}, "does not define 'map_file'"),
        ({"memory": "4 apples"}, 'text such as "4 GB"'),
        ({"spill_folder": "nowhere"}, "nowhere is no folder"),
        ({"pool": {"cohorts": 3}}, "mapreduce.nodes takes its place"),
    ],
)
def test_a_bad_job_exits_2_before_anything_starts(nodes, capsys, table, words):
    nodes.write(**table)
    (nodes.folder / "link.lost").symlink_to("nothing")
    assert main(["run", str(nodes.folder / "job.toml"), "--out", str(nodes.output)]) == 2
    assert words in capsys.readouterr().err
    assert not list(nodes.folder.glob("result*"))


@pytest.mark.parametrize(
    ("given", "faults", "expected"),
    [
        ({}, {}, (6, 1)),
        ({"quorum": 4}, {}, (4, 3)),
        ({"storage": 2.5}, {}, (5, 2.5)),
        ({"storage": 3}, {"deadline": "1h"}, (6, 3)),
    ],
)
def test_quorum_and_storage_each_follow_from_the_other(given, faults, expected):
    table = gq.Job(mapreduce={"use": "sort", "inputs": "*", "nodes": 6} | given, faults=faults)
    assert (table.mapreduce.quorum, table.mapreduce.storage) == expected


@pytest.mark.parametrize(
    ("value", "words"),
    [
        ("[b''] * 5", "map_file gave 5 values"),
        ("['text'] * 6", "value 0 of map_file is of the type str"),
    ],
)
def test_a_map_that_returns_the_wrong_values_fails_at_once_and_names_the_file(nodes, value, words):
    nodes.write(use="wrong.py", nodes=2)
    source = f"def map_file(path, task): return {value} if task.index == 3 else [b''] * 6\n"
    (nodes.folder / "wrong.py").write_text(source + "def reduce_output(index, values, task): pass")
    ending = nodes.run()
    assert ending.code == 1
    assert f"data/00003.txt: {words}" in ending.summary["error"]


def test_a_file_that_the_map_cannot_read_is_named_with_the_traceback(nodes):
    nodes.write(options={"bad_file": 7}, storage=2)
    ending = nodes.run()
    assert ending.code == 1
    assert "data/00007.txt failed" in ending.summary["error"]
    assert "this file makes no sense" in ending.summary["solver_error"]


def test_a_reduce_that_always_fails_is_named_with_the_traceback(nodes):
    nodes.write(4, options={"fail": [["reduce", 0], ["reduce", 1]]}, nodes=2, outputs=1)
    ending = nodes.run()
    assert (ending.code, ending.summary["error"]) == (1, "output 0 failed again and again")
    assert "this node is out of order" in ending.summary["solver_error"]


def test_a_file_counts_once_however_it_is_spelt_and_a_run_s_own_files_never(tmp_path):
    for name in ("b", "a/x", "result.h5", "result.h5.run/lock", "__pycache__/job.pyc"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    found = find_inputs(("**/*", f"{tmp_path}/b", "a/../b"), tmp_path, tmp_path / "result.h5")
    assert [file.path for file in found] == ["a/x", "b"]
