"""Figure 3 of Larson et al. (2013): the error by level with no, one and two lost grids.

Usage: python apps/advection/figure3.py [--out figure3.png] [--json]

The figure needs every formula of every loss, so each grid is solved once, in this process, and
combined many times.
"""

import argparse
import itertools
import json
from functools import cache

import numpy as np
from matplotlib.figure import Figure
from mpi4py import MPI

import gridquorum as gq
from gridquorum.solvers import advection

MIN_LEVEL, MAX_LEVELS = 2, range(5, 10)
# Short enough that the error in time is far below that in space.
OPTIONS = {"velocity": [1, 1], "end_time": 0.5, "dt": 0.001}


@cache
def solution(level):
    axes = tuple(np.arange(2**own) / 2**own for own in level)
    task = gq.Task(MPI.COMM_SELF, OPTIONS)
    advection.solve(gq.Grid(level, axes, box=((0, 1), (0, 1))), task)
    return task.blocks[0].values


@cache
def error(terms, top):
    """The mean absolute error on the full grid. At t = 0.5 the solution is the initial one."""
    formula = dict(terms)
    sparse = gq.combine({level: solution(level) for level in formula}, formula, "periodic")
    wave = np.sin(2 * np.pi * np.arange(2**top) / 2**top)
    return float(np.abs(sparse.to_grid((top, top)) - np.outer(wave, wave)).mean())


def best_formulas(scheme, lost):
    """The formula that a run would use, and every other that is as good."""
    levels, top = frozenset(scheme.levels), scheme.max_level[0] + MIN_LEVEL

    def weight(kept):
        return sum(4 ** (top - sum(level)) for level in levels - kept)

    used = scheme.coefficients(lost)
    least = weight({(i, j) for i, j in levels if any(i <= k and j <= m for k, m in used)})
    downsets = {levels}
    while downsets:
        for kept in downsets:
            formula = gq.coefficients(kept)
            if weight(kept) == least and formula.keys().isdisjoint(lost):
                yield tuple(formula.items())
        smaller = (kept - {tip} for kept in downsets for tip in removable(kept, lost))
        downsets = {kept for kept in smaller if kept and weight(kept) <= least}


def removable(kept, lost):
    """The maximal levels that bear on a lost one: those at or above it."""
    tips = (own for own in kept if not {(own[0] + 1, own[1]), (own[0], own[1] + 1)} & kept)
    return [tip for tip in tips if any(tip[0] >= i and tip[1] >= j for i, j in lost)]


def study(top):
    """The errors of one scheme, with each loss among its top three layers."""
    scheme = gq.Scheme((MIN_LEVEL, MIN_LEVEL), (top, top))

    def errors(losses):
        return [error(terms, top) for lost in losses for terms in best_formulas(scheme, lost)]

    def is_diagonal(pair):
        (i, j), upper = pair
        return upper == (i + 1, j + 1)

    pairs = list(itertools.combinations(scheme.grids, 2))
    return {
        "max_level": top,
        "error": errors([()])[0],
        "full_grid": error((((top, top), 1),), top),
        "full_grid_two_levels_coarser": error((((top - 2, top - 2), 1),), top),
        "one_lost": errors((level,) for level in scheme.grids),
        "two_lost": errors(pair for pair in pairs if not is_diagonal(pair)),
        "diagonal_pair_lost": errors(filter(is_diagonal, pairs)),
    }


def plot(rows, path):
    figure = Figure(figsize=(10, 4.2), layout="constrained")
    levels = [row["max_level"] + MIN_LEVEL for row in rows]
    panels = [
        ("One grid lost", ["one_lost"]),
        ("Two grids lost", ["two_lost", "diagonal_pair_lost"]),
    ]
    for axes, (title, keys) in zip(figure.subplots(1, 2, sharey=True), panels, strict=True):
        axes.plot(levels, [row["error"] for row in rows], "k-o", label="nothing lost")
        axes.plot(levels, [row["full_grid"] for row in rows], "k--s", label="full grid")
        for key, style in zip(keys, ("C0+", "C3x"), strict=False):
            points = [(at, e) for at, row in zip(levels, rows, strict=True) for e in row[key]]
            axes.plot(*zip(*points, strict=True), style, label=key.replace("_", " "))
        axes.set(title=title, xlabel="level l = max_level + 2", xticks=levels, yscale="log")
        axes.legend()
    figure.axes[0].set_ylabel("mean absolute error")
    figure.savefig(path, dpi=110)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", default="figure3.png")
    parser.add_argument("--json", action="store_true", help="print every error")
    options = parser.parse_args()
    rows = [study(top) for top in MAX_LEVELS]
    plot(rows, options.out)
    if options.json:
        print(json.dumps(rows))
        return
    print("max_level  error      full grid  worst growth: one lost, two lost, a diagonal pair")
    for row in rows:
        growths = (max(row[key]) / row["error"] for key in list(row)[-3:])
        figures = [f"{row['error']:.3e}", f"{row['full_grid']:.3e}", *map("{:.2f}".format, growths)]
        print(f"{row['max_level']:9}", *figures, sep="  ")
    print(f"wrote {options.out}")


if __name__ == "__main__":
    main()
