"""The formula after losses, beside `scipy.optimize.milp` on the whole downset.

Usage: python benchmarks/formula.py [SEED]
"""

import random
import subprocess
import sys
from functools import partial
from itertools import product
from operator import add
from statistics import median

from scipy.optimize import Bounds, LinearConstraint, milp
from scipy.sparse import dok_array
from timing import best_seconds, print_table

from gridquorum.grids.formula import downset, step
from gridquorum.grids.scheme import Scheme

SIX = Scheme([1] * 6, [6] * 6)
FIRST_CALL = """
import time
from gridquorum.grids.scheme import Scheme
start = time.perf_counter()
Scheme([1] * 6, [6] * 6).coefficients({lost})
print(time.perf_counter() - start)
"""


def whole_program(levels, lost):
    """A call of scipy's solver with a variable for each level kept. Building it is not timed."""
    column = {level: index for index, level in enumerate(levels)}
    dimension, top = len(levels[0]), max(map(sum, levels))
    pairs = [(m, step(m, axis, 1)) for m in levels for axis in range(dimension)]
    pairs = [(coarse, fine) for coarse, fine in pairs if fine in column]
    order, zeros = dok_array((len(pairs), len(levels))), dok_array((len(lost), len(levels)))
    for row, (coarse, fine) in enumerate(pairs):
        order[row, column[coarse]], order[row, column[fine]] = 1, -1
    for (row, level), z in product(enumerate(lost), product((0, 1), repeat=dimension)):
        if (corner := tuple(map(add, level, z))) in column:
            zeros[row, column[corner]] = (-1) ** sum(z)
    return partial(
        milp,
        [-(4 ** (top - sum(level))) for level in levels],
        integrality=1,
        bounds=Bounds([1] + [0] * (len(levels) - 1), 1),
        constraints=[LinearConstraint(order.tocsc(), 0), LinearConstraint(zeros.tocsc(), 0, 0)],
        options={"mip_rel_gap": 0},
    )


def compare(scheme, lost):
    """The seconds of both, which must keep the same weight."""
    peer, answers = whole_program(scheme.levels, lost), {}
    seconds = best_seconds(
        lambda: answers.update(ours=scheme.coefficients(lost)),
        lambda: answers.update(peer=peer()),
        repeats=2,
    )
    top = max(map(sum, scheme.levels))
    kept = sum(4 ** (top - sum(level)) for level in downset(answers["ours"], scheme.min_level))
    assert kept == round(-answers["peer"].fun), lost
    return seconds


def row(name, scheme, draw, cases, compared):
    """Our time over `cases` sets of losses, and scipy's on the first `compared` of them."""
    losses = [draw(scheme) for _ in range(cases)]
    ours = [best_seconds(partial(scheme.coefficients, lost), repeats=2)[0] for lost in losses]
    pairs = [compare(scheme, lost) for lost in losses[:compared]]
    times = median(ours), max(ours), median(peer for _, peer in pairs)
    return [
        f"{len(scheme.min_level)}D, {scheme.count} levels, {name}",
        cases,
        *(f"{seconds * 1e3:.1f}" for seconds in times),
        f"{median(peer / own for own, peer in pairs):.1f}x",
    ]


def first_call(lost):
    """The seconds of a new process's first formula, with the import of HiGHS."""
    command = [sys.executable, "-c", FIRST_CALL.format(lost=lost)]
    return min(float(subprocess.check_output(command)) for _ in range(3))


def main():
    seed = int(sys.argv[1]) if len(sys.argv) > 1 else random.randrange(10**6)
    rng = random.Random(seed)

    def triple(scheme):
        return rng.sample(list(scheme.coefficients()), 3)

    def unfinished(scheme):
        top = max(map(sum, scheme.levels))
        chances = {top: 0.9, top - 1: 0.7, top - 2: 0.2}
        return [level for level in scheme.levels if rng.random() < chances.get(sum(level), 0)]

    print(f"Seed {seed}\n")
    print_table(
        ["Losses", "Cases", "Median, ms", "Worst, ms", "scipy's median, ms", "Faster by"],
        [
            row("three lost", Scheme([2] * 2, [10] * 2), triple, 100, 20),
            row("three lost", Scheme([1] * 4, [7] * 4), triple, 100, 20),
            row("three lost", SIX, triple, 500, 20),
            row("three lost", Scheme([1] * 10, [6] * 10), triple, 20, 3),
            row("most of the top layers lost", SIX, unfinished, 10, 5),
        ],
    )
    seconds = first_call([(2, 2, 2, 2, 1, 1), (3, 1, 2, 1, 1, 1), (1, 1, 1, 1, 3, 4)])
    print(f"\nThe first call in a process, 6D with three lost: {seconds * 1e3:.0f} ms")


if __name__ == "__main__":
    main()
