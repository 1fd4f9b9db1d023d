import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gridquorum import InputError
from gridquorum.runtime.inject import Fault, parse_faults
from gridquorum.runtime.policy import Policy

TASKS, POLICY = [(2, 3), (3, 2), (2, 2)], Policy(cohorts=3, ranks=2, reducers=2, managers=2)


def test_faults_are_read_as_written():
    spec = "Kill:worker:task=3x2:rank=1, slow:reducer:slot=1:at=2.5s:factor=4"
    assert parse_faults(spec, TASKS, POLICY) == (
        Fault("kill", "cohort", "solve", (3, 2), rank=1),
        Fault("slow", "reducer", 2.5, slot=1, factor=4),
    )


def test_what_is_left_open_follows_from_the_seed():
    def draw():
        return [parse_faults(f"random:random:at=random:seed={n}", TASKS, POLICY) for n in range(60)]

    assert draw() == draw()
    assert len({(fault.action, fault.role) for (fault,) in draw()}) == 12


@pytest.mark.parametrize(
    ("spec", "words"),
    [
        ("maim:worker", "use one of kill, stop, slow, corrupt"),
        ("kill", "use one of worker, reducer, manager"),
        ("kill:worker:task=9x9", "such as 2x3"),
        ("kill:worker:slot=3", "from 0 to 2"),
        ("kill:worker:at=write", "use one of solve, send, start"),
        ("kill:worker:when=1", "use one of at, task"),
        ("corrupt:worker:at=start", "nothing to corrupt"),
    ],
)
def test_a_fault_that_cannot_happen_is_refused(spec, words):
    with pytest.raises(InputError, match=words):
        parse_faults(spec, TASKS, POLICY)


WORDS = ["kill", "worker", "manager", "random", "at", "task", "slot", "seed", "factor", ","]
WORDS += [":", ":", ":", "=", "=", "1", "2x3", "-1", "nan", "²", "1e999"]


@settings(derandomize=True, max_examples=500)
@given(st.sampled_from(["", "kill:worker:"]), st.lists(st.sampled_from(WORDS), max_size=8))
def test_any_text_gives_faults_or_an_input_error(start, words):
    try:
        faults = parse_faults(start + "".join(words), TASKS, POLICY)
    except InputError as error:
        assert str(error).startswith("--inject ")
    else:
        assert all(fault.task in (None, *TASKS) and fault.rank < 2 for fault in faults)
