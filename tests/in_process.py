"""A run's plan, notes and reducers on given arrays, with no processes."""

import msgspec
import numpy as np
from modelled import make_setup

from gridquorum.runtime.messages import Piece
from gridquorum.runtime.workload import Insufficient, TaskError
from gridquorum.workloads.combination.mapper import GridMapper
from gridquorum.workloads.combination.plan import GridPlan
from gridquorum.workloads.combination.reduction import GridReduction
from gridquorum.workloads.combination.trial import TrialPlan, TrialSetup
from gridquorum.workloads.combination.trial_grids import trial_grids


def sent(message):
    return msgspec.msgpack.decode(msgspec.msgpack.encode(message))


def conclude(solve, low, high, points="periodic", job=(), **how):
    """The summary of a run of `solve(shape)`, or why it failed under the key "error"."""
    return _conclude(GridPlan, solve, *make_setup(low, high, points, **dict(job)), **how)


def check(solve, low, high, points="periodic", job=()):
    """The same of `gridquorum check`."""
    problem, _ = make_setup(low, high, points, **dict(job))
    grids = trial_grids(problem.scheme, problem.axes)
    problem, setup = make_setup(None, None, points, **dict(job) | {"grid": {"levels": grids}})
    setup = TrialSetup(**msgspec.structs.asdict(setup), grids=grids, repeated=grids[0])
    summary = _conclude(TrialPlan, solve, problem, setup)
    remarks = summary.pop("remarks", [])
    faults = [remark["text"] for remark in remarks if remark["is_fault"]]
    return summary | ({"error": faults[0]} if faults else {"warnings": remarks})


def _conclude(plan, solve, problem, setup, reducers=1, lost=()):
    plan, mapper, lost = plan(problem, setup), GridMapper(problem, setup, reducers), frozenset(lost)
    reductions = [GridReduction(problem, setup, slot, reducers) for slot in range(reducers)]
    notes, held = {}, [{} for _ in reductions]
    try:
        for level in plan.tasks(lost):
            offset = (0,) * len(problem.answer_shape(level))
            pieces = [Piece(offset, np.array(solve(problem.shape(level)), order="C"))]
            notes[level] = sent(mapper.merge(level, [mapper.inspect(level, pieces)]))
            routed = list(mapper.route(level, pieces))
            for slot, reduction in enumerate(reductions):
                own = [piece for to, piece in routed if to == slot]
                held[slot][level] = reduction.gather(level, own, notes[level])
        if refusals := plan.refusals(notes):
            return {"error": f"grid {min(refusals)} {refusals[min(refusals)]}"}
        recipe = plan.recipe(notes.keys(), lost)
        reports = [own.reduce(its, sent(recipe)) for own, its in zip(reductions, held, strict=True)]
        return plan.judge(recipe, sent(reports)).summary
    except (Insufficient, TaskError) as error:
        return {"error": str(error)}
