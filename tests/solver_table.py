"""The table of right and wrong jobs. As a script, it prints the rates of both kinds of mistake."""

import sys
from collections import Counter, defaultdict
from collections.abc import Callable
from functools import partial
from itertools import product
from typing import NamedTuple

import numpy as np
import small_solvers as s
from in_process import check, conclude

SCHEMES = [
    ((2, 2), (7, 7)),
    ((3, 3), (8, 8)),
    ((4, 3), (8, 6)),
    ((2, 2, 2), (6, 6, 6)),
    ((2, 2, 2, 2), (6, 6, 6, 6)),
]
CHECKED = [((3,), (8,)), ((2, 2), (9, 9)), ((2, 2, 2), (7, 7, 7))]
WAVES = ("periodic", "cell")


class Case(NamedTuple):
    """`told` is what the refusal must say, and nothing for a correct job."""

    family: str
    name: str
    solve: Callable
    points: str
    told: str = ""


def _noisy(solve, size, shape):
    return solve(shape) + size * np.random.default_rng(shape).normal(size=shape)


def _split(data, how, shape):
    return s.split_steps("periodic", data, shape, *how)


def correct():
    for points, data in product(s.CONVENTIONS, s.DATA):
        solvers = {
            "exact": s.sampled,
            "heat": s.heat,
            "late heat": partial(s.heat, time=0.06),
            "implicit heat": s.implicit_heat,
            "poisson": s.poisson,
        }
        if points in WAVES:
            solvers |= {method: partial(s.advection, method=method) for method in s.SYMBOLS}
            solvers["long centred"] = partial(s.advection, time=3.1)
            solvers["euler upwind"] = s.euler_upwind
            solvers["steady upwind"] = s.steady_upwind
        if data in (*s.SMOOTH, "two waves"):
            solvers |= {"inflow": s.inflow, "inflow from above": partial(s.inflow, side=-1)}
        for family, solver in solvers.items():
            yield Case(family, f"{data}, {points}", partial(solver, points, data), points)
    speeds = (1, 1, 1, 1), (1, 0.3, 0.5, 0.2), (1, 0.1, 0.1, 0.1)
    for data, *how in product(("sines", "gaussian"), (1, 2), speeds, (0.5, 0.95), (0.13, 1)):
        solve = partial(_split, data, how)
        yield Case("split steps", f"{data}, {how}", solve, "periodic")
    for data, size in product(("zero", "constant", "sines"), (1e-16, 1e-7)):
        solve = partial(_noisy, partial(s.sampled, "periodic", data), size)
        yield Case("noisy", f"{data}, {size}", solve, "periodic")


def _misplaced():
    for true, declared, data in product(s.CONVENTIONS, s.CONVENTIONS, s.SMOOTH):
        solvers = {"heat": s.heat, "poisson": s.poisson, "exact": s.sampled}
        if true in WAVES:
            solvers |= {"centred": s.advection, "fourth": partial(s.advection, method="fourth")}
        family = "cell and periodic" if {true, declared} == set(WAVES) else "off by one"
        # These samples do not vanish on the boundary, so they are no interior grid.
        if true == "interior" and data == "plane wave":
            del solvers["exact"]
        for name, solver in solvers.items() if true != declared else ():
            name = f"{name}, {data}, {true} as {declared}"
            yield Case(family, name, partial(solver, true, data), declared, f'"{true}"')


def _then(change, solve, shape):
    return change(solve(shape))


def _ended(solver, data, end, shape, points="periodic"):
    return solver(points, data, shape, time=end(shape))


def _scaled(data, is_hit, factor, shape):
    return s.heat("periodic", data, shape) * (factor if is_hit(shape) else 1)


def wrong():
    yield from _misplaced()
    for points, data in product(s.CONVENTIONS, (*s.SMOOTH, "cone", "box", "only x")):
        solve = partial(_then, s.column_major, partial(s.heat, points, data))
        yield Case("transposed", f"{data}, {points}", solve, points, "another order")
    for data in s.SMOOTH:
        for solver, time in (s.advection, 0.3), (s.advection, 0.47), (s.heat, 0.02), (s.heat, 0.05):
            ends = {
                "long steps": partial(s.erratic, time),
                "one step": lambda n, t=time: s.overshot(t, 0.45 / max(n)),
                "one summed step": lambda n, t=time: s.overshot(t, 0.9 / sum(n)),
            }
            for name, end in ends.items():
                family = f"overshoots by {'long steps' if 'long' in name else 'one step'}"
                solve = partial(_ended, solver, data, end)
                name = f"{solver.__name__} to {time}, {data}, {name}"
                yield Case(family, name, solve, "periodic", "same end time")
        for points, time in product(("interior", "vertex"), (0.005, 0.02, 0.05)):
            solve = partial(_ended, s.heat, data, partial(s.erratic, time), points=points)
            name = f"heat to {time}, {data}, {points}"
            yield Case("overshoots between walls", name, solve, points, "same end time")
        yield Case("fixed spacing", data, partial(s.fixed_spacing, data), "periodic", "the level")
        for steps in 20, 30, 100:
            solve = partial(s.explicit_heat, "periodic", data, steps=steps, time=0.05)
            yield Case("unstable", f"{data}, {steps} steps", solve, "periodic", "unstable")
        hits = {"few": lambda n: n[0] == 32}
        hits["most"] = lambda n: n[0] > 8 and n[0] != 128
        for (name, is_hit), factor in product(hits.items(), (1e71,)):
            solve = partial(_scaled, data, is_hit, factor)
            yield Case("1e71", f"{data}, {name}", solve, "periodic", "unstable")
    noise = partial(_noisy, np.zeros, 1e71)
    yield Case("1e71", "noise on all", noise, "periodic", "unstable")


def outcome(case, scheme, command=conclude):
    summary = command(case.solve, *scheme, case.points)
    if "error" not in summary:
        return "doubted" if summary["warnings"] else "accepted", summary
    return "named" if case.told and case.told in summary["error"] else "refused", summary


def main(words):
    """Only the cases whose line has all of the `words`."""
    counts = defaultdict(Counter)
    for command, schemes in (conclude, SCHEMES), (check, CHECKED):
        for case, scheme in product([*correct(), *wrong()], schemes):
            label = f"{command.__name__} {'wrong' if case.told else 'right'}: {case.family}"
            is_void = case.family == "transposed" and len(scheme[0]) == 1
            if not is_void and all(word in f"{label}: {case.name} {scheme}" for word in words):
                ending, summary = outcome(case, scheme, command)
                counts[label][ending] += 1
                if ending not in (("named",) if case.told else ("accepted", "doubted")):
                    said = summary.get("error", "")[:150] or summary["order"]
                    print(ending, label, case.name, scheme, said, sep=" | ", flush=True)
    for label, count in counts.items():
        print(f"{label}: {dict(count)}")


if __name__ == "__main__":
    main(sys.argv[1:])
