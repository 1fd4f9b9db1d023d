"""What is refused before a program runs, what placeholders give, and what counts for resuming."""

import numpy as np
import pytest

from gridquorum import Grid, InputError, Job
from gridquorum.job.identity import changes, identify
from gridquorum.solvers.command.formats import FORMATS, Encoding
from gridquorum.solvers.command.placeholders import fill, grid_values

RAW = {"format": "raw", "axes": ["y", "x"]}


@pytest.fixture(autouse=True)
def files(tmp_path):
    (tmp_path / "data").mkdir()
    texts = {"solver": "#!/bin/sh", "main.py": "import flux", "flux.py": "", "data/mesh": ""}
    for name, text in (texts | {"in.nml": "n = {nx}", "bad.nml": "n = {n_x}"}).items():
        (tmp_path / name).write_text(text)
    (tmp_path / "solver").chmod(0o755)


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"command": "./absent"}, "solver.command.*relative to the job file"),
        ({"command": "solver"}, "write ./solver"),
        ({"command": "./main.py"}, "chmod"),
        ({"command": "./solver 'a"}, "no closing quotation"),
        ({"command": "./solver > u"}, "no shell runs"),
        ({"command": "./solver {nz}"}, "solver.command: found {nz}"),
        ({"command": "./solver {points[2]}"}, "there is no 2, but 0, 1"),
        ({"command": "./solver {options.dt}", "options": {"dts": 1}}, "no dt, but dts"),
        ({"command": "./solver {dx:d}"}, "found {dx:d}"),
        ({"command": "./solver {out}", "output": "{rank}.npy", "split": ["x"]}, "found {out}"),
        ({"command": "mpiexec -n 2 ./solver", "ranks": 2}, "move that to solver.launcher"),
        ({"launcher": "no-such-mpiexec -n {ranks}"}, "solver.launcher.*PATH"),
        ({"launcher": "mpiexec -n {rank}"}, "solver.launcher: found {rank}"),
        ({"inputs": ["mesh"]}, "solver.inputs.*mesh is no file"),
        ({"inputs": ["data"], "output": "data/u.npy"}, "holds another file"),
        ({"inputs": ["in.nml"], "templates": ["in.nml"]}, "holds another file"),
        ({"templates": ["bad.nml"]}, "bad.nml: found {n_x}; there is no n_x, but nx"),
        ({"stdin": "in.nml"}, "solver.stdin"),
        ({"output": "../u.npy"}, "solver.output.*within the folder"),
        ({"output": "u.dat"}, "solver.format: it is missing"),
        ({"format": "vtk"}, "solver.format.*npy, hdf5"),
        ({"dtype": "float32"}, "npy has no use for it"),
        ({"format": "hdf5", "dataset": 1}, "solver.dataset.*a name"),
        ({"output": "{field}.npy"}, "solver.fields: it is missing"),
        *(({"axes": a}, 'name "x", "y" once each') for a in (["x"], ["x", "x"], ["x", "y", "z"])),
        ({"axes": ["y", "x"], "fields": ["u"]}, 'name "x", "y", "field" once'),
        ({"format": "fortran"}, "solver.axes: it is missing"),
        (RAW | {"axes": ["y", "x", "field"]}, "list solver.times or solver.fields"),
        (RAW | {"dtype": "float"}, "solver.dtype.*with its size"),
        (RAW | {"header": ["first[2]"]}, "solver.header"),
        (RAW | {"header": ["last"]}, "needs a first"),
        (RAW | {"output": "u{rank}"}, "solver.split: it is missing"),
        (RAW | {"output": "u{rank}", "split": ["y", "x"]}, "needs its count or last"),
        ({"split": ["x"]}, "solver.split.*files per rank"),
        ({"format": "text", "columns": ["x", "value"]}, "all the axes or none"),
    ],
)
def test_a_bad_setting_is_refused_with_its_key_and_what_would_mend_it(check, keys, words):
    with pytest.raises(InputError, match=words):
        check(**{"command": "./solver"} | keys)


@pytest.mark.parametrize(
    ("text", "filled"),
    [
        ("{nx} {ny} {points} {cells} {level[1]}", "5 3 5,3 4,2 1"),
        ("{dx} {spacing[1]:.2e} {low} {high[0]}", "0.5 5.00e-01 -1.0,0.0 1.0"),
        ('{"n": [{points}], "a": {"on": {on}}}', '{"n": [5,3], "a": {"on": true}}'),
        ("{options.v[1]} {options.v:.1f} {options}", '2 1.0,2.0 {"v": [1, 2]}'),
        ("{{nx}} ${HOME} {} { nx } {1,2} {name}", "{nx} ${HOME} {} { nx } {1,2} 007 {nx}"),
    ],
)
def test_placeholders_are_filled_and_all_other_braces_stay(text, filled):
    grid = Grid(
        (2, 1), (np.linspace(-1, 1, 5), np.linspace(0, 1, 3)), ((-1.0, 1.0), (0.0, 1.0)), (4, 2)
    )
    values = grid_values(grid) | {"on": True, "name": "007 {nx}", "options": {"v": [1, 2]}}
    assert fill(text, values, "") == filled


@pytest.mark.parametrize("edited", ["solver", "main.py", "flux.py", "data/mesh", "in.nml"])
def test_the_program_its_script_inputs_and_templates_count_for_the_identity(tmp_path, edited):
    def identity(**more):
        solver = {"command": "./solver main.py", "inputs": ["data"], "templates": ["in.nml"]}
        grid = {"min_level": [1], "max_level": 2, "points": "vertex"}
        job = Job(folder=tmp_path, grid=grid, solver=solver | more)
        return identify(job.grid, job.solver, job.folder)

    before = identity()
    (tmp_path / edited).write_text("import flux  # edited")
    assert changes(before, identity(launcher="srun")) == edited


@pytest.mark.parametrize("name", FORMATS)
def test_each_format_reads_what_it_writes(tmp_path, name):
    values = np.random.default_rng(0).random((4, 3, 2)).T
    FORMATS[name].write(tmp_path / "u", values, Encoding())
    with FORMATS[name].read(tmp_path / "u", Encoding()) as stored:
        np.testing.assert_array_equal(stored.values[...].reshape(values.shape), values)
