"""What the seeded schedules of all courses share."""

import math
from collections import Counter

from gridquorum.fabric.simulated import Mishap, simulate

ACTIONS = ["kill", "kill", "vanish", "pause", "hang", "slow", "corrupt"]
QUICK = {"heartbeat_timeout": 2.5, "stall_timeout": 3, "start_timeout": 2}


def draw_mishaps(draw, policy, roles, seconds):
    """Up to five in so many seconds, of which some come in a burst."""
    mishaps, burst = [], draw.uniform(0, 3)
    for _ in range(draw.randint(0, 5)):
        unit = draw.choice(policy.units(draw.choice(roles), 0))
        at = draw.choice([burst + draw.uniform(0, 0.02), draw.uniform(0, seconds)])
        pause = draw.choice([draw.uniform(0, 5), math.inf])
        mishaps.append(Mishap(at, draw.choice(ACTIONS), unit.role, unit.slot, pause))
    return mishaps


def play_out(model, policy, conditions, mishaps, seed):
    """The stage and the one outcome, which only a run that lost every manager may lack."""
    hurt = {mishap.slot for mishap in mishaps if mishap.role == "manager"}
    is_headless = len(hurt) == policy.managers
    stage = simulate(model, policy, conditions, mishaps, seed, 30 if is_headless else 2000)
    assert stage.outcomes or is_headless, "the run hangs"
    (outcome,) = stage.outcomes or [None]
    assert not outcome or "Traceback" not in outcome.summary.get("error", "")
    return stage, outcome


def count_endings(ending, seeds):
    endings = Counter()
    for seed in seeds:
        try:
            endings[ending(seed)] += 1
        except Exception as error:
            error.add_note(f"seed {seed}")
            raise
    return endings
