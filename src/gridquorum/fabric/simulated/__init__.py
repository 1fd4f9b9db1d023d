"""A simulated fabric: the real managers, among modelled processes, on a seeded clock."""

import random
from collections.abc import Iterable
from functools import partial

from gridquorum.fabric.simulated.office import SimulatedManager
from gridquorum.fabric.simulated.stage import Conditions, Mishap, Model, Stage
from gridquorum.runtime.policy import Policy

__all__ = ["Conditions", "Mishap", "Model", "Stage", "simulate"]


def simulate(
    model: Model,
    policy: Policy,
    conditions: Conditions,
    mishaps: Iterable[Mishap],
    seed: int,
    until: float,
) -> Stage:
    """Play one run. The same arguments give the same run. It has no outcome if no manager lived."""
    stage = Stage(model, policy, conditions, random.Random(seed))
    stage.managers += [SimulatedManager(stage, unit).peer for unit in policy.units("manager", 0)]
    for mishap in mishaps:
        stage.at(mishap.at, partial(_befall, stage, mishap))
    stage.play(until)
    return stage


def _befall(stage: Stage, mishap: Mishap) -> None:
    for process in list(stage.processes.values()):
        if (process.unit.role, process.unit.slot) == (mishap.role, mishap.slot):
            process.suffer(mishap)
