import numpy as np
import pytest

from gridquorum import InputError, Job
from gridquorum.job.identity import changes, identify

CLEAN = """\
[grid]
min_level = [2, 2]
max_level = [6, 6]
points = "vertex"
[solver]
use = "heat.py:solve"
[faults]
on_loss = "drop"
deadline = 5400
"""


@pytest.fixture
def read(tmp_path):
    (tmp_path / "heat.py").write_text("from helpers import flux\ndef solve(grid, task): pass")
    (tmp_path / "helpers.py").write_text("flux = 1")

    def read(text):
        (tmp_path / "job.toml").write_bytes(text if isinstance(text, bytes) else text.encode())
        return Job.from_file(tmp_path / "job.toml")

    return read


@pytest.mark.parametrize(
    "typed",
    [
        "\ufeff" + CLEAN,
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace('"vertex"', '"Vertex"').replace('"drop"', '" DROP"'),
        CLEAN.replace("[6, 6]", "[6.0, 6.0]"),
        CLEAN.replace("[6, 6]", "6"),
        *(CLEAN.replace("5400", time) for time in ('"90 min"', '"1.5h"', '"01:30:00"', "01:30:00")),
    ],
)
def test_a_file_as_people_type_it_gives_the_clean_file_s_job(read, typed):
    assert read(typed) == read(CLEAN)


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("max_level", "max_levels", ["grid.max_levels", 'did you mean "max_level"']),
        ("max_level = [6, 6]", "", ["grid.max_level", "missing"]),
        ("[6, 6]", "6\nlevels = [[2, 5], [4, 2]]", ["grid.max_level", "levels reach [4, 5]"]),
        ('use = "heat.py:solve"', "", ["solver.use", "missing", "command ="]),
        ("[faults]", 'command = "./a"\n[faults]', ["solver.command", "use is set too"]),
        ("[faults]", 'axes = ["y", "x"]\n[faults]', ["solver.axes", "for a command"]),
        ("[faults]", "[fault]", ["fault:", 'did you mean "faults"']),
        ("[6, 6]", "[6.5, 6]", ["grid.max_level", "[6.5, 6]", "whole number"]),
        ("[6, 6]", "[true, 6]", ["grid.max_level", "[true, 6]"]),
        ('points = "vertex"', "", ["grid.points", "missing", '"periodic"']),
        ("heat.py:solve", "heat.py", ["solver.use", '"heat.py"', "heat.py:solve"]),
        ("heat.py:solve", "heat.py:run", ["solver.use", "does not define 'run'"]),
        ("heat.py:solve", "absent.module:solve", ["solver.use", "no module 'absent'"]),
        ("5400", '"soon"', ["faults.deadline", '"soon"', '"90s"']),
        ("5400", "nan", ["faults.deadline", "NaN"]),
        ("5400", "", ["not valid TOML", "line 9"]),
        ("[grid]", "pool = 4\n[grid]", ["pool: found 4", "[pool]"]),
    ],
)
def test_a_mistake_is_told_with_its_key_its_value_and_what_would_mend_it(read, old, new, words):
    with pytest.raises(InputError) as caught:
        read(CLEAN.replace(old, new))
    assert all(word in str(caught.value) for word in ["job.toml", *words]), caught.value


def test_all_mistakes_are_told_together(read):
    with pytest.raises(InputError) as caught:
        read(CLEAN.replace("drop", "skip").replace("vertex", "edge") + "[pool]\nranks = 0")
    assert len(str(caught.value).splitlines()) == 3


def test_a_file_that_is_not_utf_8_is_refused_with_the_remedy(read):
    with pytest.raises(InputError, match="UTF-8"):
        read(CLEAN.encode("utf-16"))


def test_a_job_from_python_takes_numpy_s_numbers():
    grid = {"min_level": np.array([2, 2]), "max_level": np.int64(5)}
    job = Job(grid=grid, solver={"use": "advection", "options": {"velocity": np.ones(2)}})
    assert (job.grid.max_level, job.solver.options) == ((5, 5), {"velocity": [1, 1]})


def identity_of(job):
    return identify(job.grid, job.solver, job.folder)


def test_the_identity_follows_the_solver_s_imports_and_not_the_pool(read, tmp_path):
    before = identity_of(read(CLEAN))
    assert identity_of(read(CLEAN.replace("drop", "retry") + "[pool]\nranks = 4")) == before
    (tmp_path / "helpers.py").write_text("flux = 2")
    after = identity_of(read(CLEAN))
    assert [key for key in after if after[key] != before[key]] == ["helpers.py"]


def with_solver_keys(lines, text=CLEAN):
    return text.replace("[faults]", f"{lines}\n[faults]")


def test_a_value_needs_no_points(read):
    job = read(with_solver_keys('returns = "value"', CLEAN.replace('points = "vertex"', "")))
    assert job.grid.points == "vertex"


@pytest.mark.parametrize(
    "line",
    ['fields = ["u", "u"]', 'fields = [""]', "times = [1, 1]", "times = [nan]", 'returns = "x"'],
)
def test_fields_must_differ_and_times_must_increase(read, line):
    with pytest.raises(InputError, match=f"solver.{line.split()[0]}: found"):
        read(with_solver_keys(line))


@pytest.mark.parametrize("line", ['fields = ["u"]', "times = [0.5, 1]", 'returns = "value"'])
def test_the_form_of_the_answer_counts_for_the_identity(read, line):
    before, after = identity_of(read(CLEAN)), identity_of(read(with_solver_keys(line)))
    assert changes(before, after) == f"solver.{line.split()[0]}"
    assert identity_of(read(CLEAN + "check_order = false")) == before


def test_listed_levels_give_the_range_and_survive_a_round_trip(read):
    job = read(CLEAN.replace("min_level = [2, 2]\nmax_level = [6, 6]", "levels = [[2, 5], [4, 3]]"))
    assert (job.grid.min_level, job.grid.max_level) == ((2, 3), (4, 5))
    assert Job(folder=job.folder, **job.tables()) == job
