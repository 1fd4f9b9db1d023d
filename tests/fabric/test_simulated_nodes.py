"""The real MapReduce course and nodes, through seeded schedules of faults."""

import math
import random
from fractions import Fraction

import pytest
from modelled_nodes import ModelledFiles, make_setup
from simulated_runs import QUICK, count_endings, draw_mishaps, play_out

from gridquorum.fabric.simulated import Conditions
from gridquorum.runtime.policy import Policy


def schedule(seed):
    draw = random.Random(seed)
    nodes = draw.randint(1, 6)
    quorum = draw.randint(1, nodes)
    storage = min(nodes - quorum + 1 + Fraction(draw.choice([0, 0, 0, 1, 2]), 2), nodes)
    files, outputs = draw.randint(1, 12), draw.randint(1, 8)
    setup = make_setup(nodes, quorum, storage, files, outputs, is_coded=draw.random() < 0.7)
    fickle = frozenset(draw.sample(range(files), draw.choice([0, 0, 0, 1, files])))
    policy = Policy(
        cohorts=nodes,
        reducers=0,
        managers=draw.randint(1, 3),
        replaceable=draw.choice([("cohort",), ("cohort",), ("reducer",)]),
        **QUICK,
    )
    deadline = draw.uniform(0.5, 3) if draw.random() < 0.15 else math.inf
    conditions = Conditions(draw.choice([0.001, 0.03, 0.1]), draw.choice([0, 0.1]), 0.4, deadline)
    mishaps = draw_mishaps(draw, policy, ["cohort"] * 3 + ["manager"], 4)
    return ModelledFiles(setup, -20, fickle, draw), policy, conditions, mishaps


def check_promise(seed):
    model, policy, conditions, mishaps = schedule(seed)
    hurt = [mishap.slot for mishap in mishaps if mishap.role == "cohort"]
    stage, outcome = play_out(model, policy, conditions, mishaps, seed)
    if not outcome:
        return "headless"
    assert not any(notice.detail for notice in stage.notices), "a node met an error"
    if outcome.round:
        model.check(outcome.round)
        return "replanned" if any("planned again" in n.text for n in stage.notices) else "complete"
    error = outcome.summary["error"]
    if outcome.status == "stopped":
        assert "the deadline came too early" in error
    elif "cohort" not in policy.replaceable and "every node" in error:
        # Without replacements, one death in the start of MPI ends all that start with it.
        assert len(set(hurt)) == policy.cohorts or min(m.at for m in mishaps) < 1.5
    else:
        assert len(hurt) >= policy.attempts, error
    return outcome.status


@pytest.mark.parametrize("first", range(0, 2000, 500))
def test_every_schedule_ends_in_the_true_outputs_or_a_reason(first):
    endings = count_endings(check_promise, range(first, first + 500))
    assert endings["complete"] > 200
    assert endings["replanned"] > 40
