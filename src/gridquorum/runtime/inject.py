"""The faults that `--inject` asks for, as text and as values."""

import math
import random
from collections.abc import Mapping, Sequence
from typing import Any, Literal, get_args

from msgspec import Struct

from gridquorum.errors import InputError
from gridquorum.runtime.messages import Role, TaskId
from gridquorum.runtime.policy import Policy

__all__ = ["Fault", "Moment", "parse_faults"]

Action = Literal["kill", "stop", "slow", "corrupt"]
Moment = Literal["start", "solve", "send", "receive", "reduce", "write"]

_ROLES: dict[str, Role] = {"worker": "cohort", "reducer": "reducer", "manager": "manager"}
# The first moment of each role is its default. Those that concern one task take a `task`.
_MOMENTS: dict[Role, tuple[Moment, ...]] = {
    "cohort": ("solve", "send", "start"),
    "reducer": ("receive", "reduce", "write", "start"),
    "manager": ("receive", "reduce", "write", "start"),
}
_OF_A_TASK: tuple[Moment, ...] = ("solve", "send", "receive")
_KEYS = ("at", "task", "slot", "rank", "factor", "seed")


class Fault(Struct, frozen=True):
    """One fault, which strikes once: at a moment of the protocol, or so many seconds in."""

    action: Action
    role: Role
    at: Moment | float
    task: TaskId | None = None
    slot: int | None = None
    rank: int = 0
    factor: float = 10.0


def parse_faults(spec: str, tasks: Sequence[TaskId], policy: Policy) -> tuple[Fault, ...]:
    """Read `ACTION:ROLE[:KEY=VALUE]...`, with commas between faults.

    What a fault leaves open is drawn from its seed.
    """
    faults = []
    for index, text in enumerate(filter(None, map(str.strip, spec.split(",")))):
        try:
            faults.append(_parse(text.lower(), index, tasks, policy))
        except ValueError as error:
            raise InputError(f"--inject {text}: {error}") from None
    return tuple(faults)


def _parse(text: str, index: int, tasks: Sequence[TaskId], policy: Policy) -> Fault:
    action_name, _, rest = text.partition(":")
    role_name, *pairs = rest.split(":")
    settings = dict(pair.partition("=")[::2] for pair in pairs)
    for key in settings:
        _choose("setting", key, _KEYS)
    draw = random.Random(f"{_number(settings, 'seed', 0)}/{index}")
    role = _ROLES[_choose("role", role_name, list(_ROLES), draw)]
    moments, of_a_task = _MOMENTS[role], _OF_A_TASK
    if role != "manager" and not policy.reducers:
        # The cohorts are the reducers too, and only their first ranks trade and reduce.
        moments = tuple(dict.fromkeys([*moments, *_MOMENTS["reducer"]]))
        role, of_a_task = "cohort", _OF_A_TASK[:1]
    units = policy.units(role, 0)
    at = _moment(settings.get("at", moments[0]), moments, draw)
    slot = _number(settings, "slot", None, len(units))
    has_any_cohort = role == "cohort" and isinstance(at, str) and at != "start"
    if slot is None and role != "manager" and not has_any_cohort:
        slot = draw.randrange(len(units))
    task = _task(settings["task"], tasks) if "task" in settings else None
    if task and at not in of_a_task:
        raise ValueError(f"a task needs at= one of {', '.join(of_a_task)}")
    if not task and at in of_a_task and "slot" not in settings:
        task = draw.choice(tasks)
    action = _choose("action", action_name, get_args(Action), draw)
    if action == "corrupt" and at == "start":
        if "random" not in text:
            raise ValueError("there is nothing to corrupt at the start: choose a later moment")
        at = 0.0
    ranks = 1 if has_any_cohort and at not in of_a_task else units[0].size
    rank = _number(settings, "rank", draw.randrange(ranks), ranks)
    factor = _real("factor", settings.get("factor", "10"), least=1)
    return Fault(action, role, at, task, slot, rank, factor)


def _choose(kind: str, word: str, known: Sequence[str], draw: random.Random | None = None) -> Any:
    if draw and word == "random":
        return draw.choice(known)
    if word not in known:
        raise ValueError(f"the {kind} {word!r} is unknown: use one of {', '.join(known)}")
    return word


def _moment(word: str, moments: Sequence[Moment], draw: random.Random) -> Any:
    if word[:1].isdigit():
        return _real("at", word.removesuffix("s"), least=0)
    return _choose("moment", word, moments, draw)


def _real(key: str, word: str, least: float) -> float:
    try:
        number = float(word)
    except ValueError:
        number = math.nan
    if not least <= number <= 1e6:
        raise ValueError(f"{key} is {word!r}: use a number from {least} to a million")
    return number


def _number(settings: Mapping[str, str], key: str, default: Any, count: int = 2**63) -> Any:
    if key not in settings:
        return default
    if not settings[key].isdecimal() or int(settings[key]) >= count:
        raise ValueError(f"{key} is {settings[key]!r}: use a whole number from 0 to {count - 1}")
    return int(settings[key])


def _task(word: str, tasks: Sequence[TaskId]) -> TaskId:
    names = {"x".join(map(str, task)): task for task in tasks}
    if word not in names:
        raise ValueError(f"the run has no task {word!r}: name one such as {next(iter(names))}")
    return names[word]
