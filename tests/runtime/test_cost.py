import pytest
from modelled import make_plan

from gridquorum.runtime.cost import CostModel


def explicit_seconds(level):
    """Points times steps, where the finest axis sets the step. The guess knows only the points."""
    return 1e-5 * 2.0 ** (sum(level) + max(level))


def test_the_model_learns_what_the_guess_does_not_know():
    plan = make_plan((2, 2), (12, 12))
    model, levels = CostModel(plan), plan.tasks(frozenset())
    for level in levels[::2]:
        model.learn(level, explicit_seconds(level), first=False)
    for level in levels[1::2]:
        assert 0.5 < model.predict(level) / explicit_seconds(level) < 2


def test_a_cohort_s_first_task_does_not_spoil_the_model():
    model = CostModel(make_plan((2, 2), (8, 8)))
    model.learn((4, 4), 30.0, first=True)
    model.learn((3, 5), 1.0, first=False)
    assert (model.predict((5, 5)), model.warm_up) == (pytest.approx(4), 30)
