"""A cohort of four ranks runs real programs, of our MPI, of another, and of none."""

import json
import os
import socket
import sys
from pathlib import Path

import numpy as np
import pytest
from whole_runs import BIN

from gridquorum.errors import InputError
from gridquorum.job.solver import BlockError, SolveError, Task

pytestmark = pytest.mark.mpi

SERIAL = {"command": "./solver", "launcher": "", "output": "u.txt", "returns": "value"}
RANKS = {"output": "u{rank}.txt", "split": ["x"]}
LIMIT = "timeout -k 5 60"
MPICH = f"{LIMIT} {BIN['mpich']}/mpiexec -iface lo -n {{ranks}}"


@pytest.fixture
def build(cohort, monkeypatch):
    monkeypatch.setenv("OMPI_CC", "gcc")
    monkeypatch.setenv("MPICH_CC", "gcc")
    source = Path(__file__).with_name("ranks.c")
    return lambda mpi: cohort.compile(BIN[mpi] / "mpicc", source, "ranks")


def test_a_value_stays_one_word_and_no_shell_sees_it(cohort):
    text = "a b; $(touch x) 'c' {nx} *"
    script = "import json, sys\njson.dump(sys.argv[1:], open('words', 'w'))\nprint(1)"
    cohort.once(lambda: (cohort.folder / "a script.py").write_text(script))
    command = """python -u 'a script.py' {text} -n={nx}x{ny} '' ">" "{hosts} {ranks}" {out} old"""
    cohort.once((cohort.folder / "old").touch)
    cohort.solve((4, 2), **SERIAL | {"command": command, "output": "-"}, options={"text": text})
    folder, hosts = cohort.tries / "try-1", ",".join([socket.gethostname()] * 4)
    expected = [text, "-n=4x2", "", ">", f"{hosts} 4", str(folder / "program.out"), "old"]
    assert json.loads((folder / "words").read_text()) == expected


def test_inputs_are_linked_and_templates_filled_in_a_folder_of_the_grid_s_own(cohort):
    def write():
        (cohort.folder / "data").mkdir()
        (cohort.folder / "data" / "mesh").write_text("7\n")
        (cohort.folder / "in.template").write_bytes(b"{nx} {dy} # caf\xe9\r\n")

    cohort.once(write)
    cohort.script("cat data/mesh - > u.txt")
    keys = {"inputs": ["data/mesh"], "templates": ["in.template"], "stdin": "in"}
    assert cohort.solve((4, 2), **SERIAL, **keys).tolist() == [7, 4, 0.5]
    assert (cohort.tries / "try-1" / "data" / "mesh").is_symlink()
    assert (cohort.tries / "try-1" / "in").read_bytes() == b"4 0.5 # caf\xe9\r\n"


@pytest.mark.parametrize(
    ("ending", "words"),
    [
        ("echo 1 > u.txt; exit 3", "exited with status 3"),
        ("kill -SEGV $$", "SIGSEGV"),
        ("exit 0", r"status 0, but wrote no .*try-2/u\.txt"),
    ],
)
def test_a_failure_shows_the_end_of_a_log_that_is_kept(cohort, ending, words):
    cohort.script("echo 1 > u.txt")
    cohort.solve((4,), **SERIAL)
    cohort.script(f"ulimit -c 0; seq 5000; echo diverged >&2; {ending}")
    with pytest.raises(SolveError, match=words) as caught:
        cohort.solve((4,), **SERIAL)
    assert str(caught.value).endswith("4999\n  5000\n  diverged")
    assert len(str(caught.value).splitlines()) < 20
    assert "\n1\n2\n3\n" in (cohort.tries / "try-2" / "program.log").read_text()


def test_the_other_ranks_sleep_while_the_program_runs(cohort):
    """The program ends once each has gone to sleep 30 times, as one that spins never does."""
    cohort.script(
        """naps() { sed -n 's/^voluntary_ctxt_switches:\\s*//p' /proc/$1/status; }
        for pid; do
            goal=$(($(naps $pid) + 30))
            while [ $(naps $pid) -lt $goal ]; do sleep 0.05; done
        done
        echo 1 > u.txt"""
    )
    others = " ".join(map(str, cohort.comm.allgather(os.getpid())[1:]))
    assert cohort.solve((4,), **SERIAL | {"command": f"{LIMIT} ./solver {others}"}) == 1


def test_the_program_gets_the_cores_of_all_the_ranks(cohort):
    cohort.script(f"#!{sys.executable}\nimport os\nprint(*sorted(os.sched_getaffinity(0)))")
    before = os.sched_getaffinity(0)
    cores = sorted(before)[:4]
    os.sched_setaffinity(0, [cores[cohort.comm.rank % len(cores)]])
    try:
        found = cohort.solve((4,), **SERIAL | {"output": "-"})
    finally:
        os.sched_setaffinity(0, before)
    assert found.reshape(-1).tolist() == cores


@pytest.mark.parametrize(("mpi", "keys"), [("openmpi", {}), ("mpich", {"launcher": MPICH})])
def test_an_mpi_program_is_one_job_that_ends_if_a_rank_dies(cohort, build, mpi, keys):
    build(mpi)
    assert cohort.solve((4,), command="./ranks", **RANKS, **keys).tolist() == [400, 401, 402, 403]
    with pytest.raises(SolveError, match="exited with status"):
        cohort.solve((4,), command="./ranks die", check_launcher=False, **RANKS, **keys)


@pytest.mark.parametrize(
    ("mpi", "keys", "kind", "words"),
    [
        ("openmpi", {"launcher": MPICH}, InputError, "as 4 single ranks"),
        ("mpich", {}, SolveError, "could not start the program's MPI"),
    ],
)
def test_a_foreign_launcher_is_caught_even_behind_a_script(cohort, build, mpi, keys, kind, words):
    build(mpi)
    cohort.script('"$1/ranks"')
    with pytest.raises(kind, match=words) as caught:
        cohort.solve((4,), command="./solver {job}", **RANKS, **keys)
    assert f'launcher = "{BIN[mpi]}/mpiexec -n {{ranks}}"' in str(caught.value)


def test_a_serial_program_is_found_out_and_then_runs_once_a_grid(cohort):
    cohort.script("echo 5 >> u.txt")
    assert cohort.solve((4,), 2, **SERIAL | {"launcher": None}).tolist() == 5
    assert sorted(path.name for path in cohort.tries.iterdir()) == ["try-1", "try-2", "try-3"]
    with pytest.raises(InputError, match="loaded no MPI"):
        cohort.solve((4,), **SERIAL | {"launcher": MPICH})


@pytest.mark.parametrize("dof", [1, 3])
@pytest.mark.parametrize("parts", [(4,), (2, 2), (1, 4), (4, 1), (2, 1, 2), (1, 2, 2)])
def test_a_dmda_vector_is_handed_over_whatever_its_decomposition(cohort, parts, dof):
    import petsc4py

    petsc4py.init(comm=cohort.comm)
    from petsc4py import PETSc

    shape = (9, 6, 5)[: len(parts)]
    expected = np.random.default_rng(0).random(shape + (dof,) * (dof > 1))
    da = PETSc.DMDA().create(dof=dof, sizes=shape, proc_sizes=parts, stencil_width=1)
    vec, ghosted = da.createGlobalVec(), da.createLocalVec()
    own = tuple(slice(*ends) for ends in da.getRanges())
    da.getVecArray(vec)[own] = expected[own]
    task = Task(cohort.comm, {})
    task.emit_vec(vec)
    with pytest.raises(BlockError, match="localToGlobal"):
        task.emit_vec(ghosted)
    for thing in (vec, ghosted, da):
        thing.destroy()
    cohort.blocks = cohort.comm.allgather(task.blocks)
    np.testing.assert_array_equal(cohort.join(shape), expected)
