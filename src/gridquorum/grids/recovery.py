"""The two recoveries from lost grids in Larson et al., section 4: a new formula, or a donor."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from itertools import accumulate
from operator import ge
from typing import Any

from gridquorum.errors import GridquorumError, NoFormulaError
from gridquorum.grids.axes import Level
from gridquorum.grids.formula import Formula, formula_of, step

__all__ = ["best_formula", "donor"]

# HiGHS takes a value within 1e-6 of a whole number for that number, so it can tell sums one
# apart only while their terms stay well below 1e6.
_RADIX = 4**7
# Ties are broken in favour of the grids at hand only among this many candidates or fewer.
_MAX_TIE_BREAK = 200
_OPTIONS = {
    "output_flag": False,
    "threads": 1,
    "mip_rel_gap": 0.0,
    "mip_abs_gap": 0.0,
    # It costs more than these small programs do. An older HiGHS ignores the name.
    "mip_heuristic_run_feasibility_jump": False,
}


def donor(level: Level, available: Iterable[Level]) -> Level | None:
    """The finer grid from which to sample `level`: the nearest, then the most alike.

    A grid differs from `level` by the error of the axes that it refines, which is least where
    those are fine already.

    >>> donor((2, 7), [(1, 9), (2, 8), (3, 7), (2, 9)])
    (2, 8)
    """

    def distance(other: Level) -> tuple[int, int, Level]:
        coarsest_refined = min(own for own, its in zip(level, other, strict=True) if its > own)
        return sum(other), -coarsest_refined, other

    finer = (other for other in available if other != level and all(map(ge, other, level)))
    return min(finer, key=distance, default=None)


def best_formula(
    downset: Iterable[Level], lost: Iterable[Level], at_hand: Iterable[Level] | None = None
) -> Formula:
    """The formula (equation 1) of the best part of `downset` that needs no lost grid.

    The part is a downset too. It is best if the levels l that it drops have the least sum of
    4^-|l|, the size of their surpluses in a second-order method. Of equally good formulas, one
    with the fewest grids outside `at_hand` is taken, unless the losses are very many. The order
    of the arguments' items changes nothing. Any one grid is a formula, so `NoFormulaError` means
    that every level is lost.

    >>> best_formula([(1, 1), (1, 2), (2, 1), (3, 1)], lost=[(1, 1)])
    {(3, 1): 1}
    """
    kept, losses = set(downset), set(lost)
    count = len(kept)
    # A maximal level has the coefficient 1, so a lost one must go, and may lay bare the next.
    for level in sorted(losses, reverse=True):
        if not _finer(level, kept):
            kept.discard(level)
    if not kept:
        raise NoFormulaError(f"no combination formula is left: all {count} grids are lost")
    cubes = [_cube(level, kept, 1) for level in sorted(losses & kept)]
    if not any(sum(cube.values()) for cube in cubes):
        return formula_of(kept)
    program, dropped = _least_drop(kept, cubes)
    formula = formula_of(kept - dropped)
    if at_hand is not None and len(program.levels) <= _MAX_TIE_BREAK:
        free = losses.union(at_hand)
        if not free.issuperset(formula):
            return formula_of(kept - _fewest_new_grids(program, kept, free))
    return formula


def _finer(level: Level, downset: Collection[Level]) -> list[Level]:
    """The levels of `downset` one step above `level`."""
    return [above for axis in range(len(level)) if (above := step(level, axis, 1)) in downset]


def _cube(level: Level, downset: Collection[Level], by: int) -> dict[Level, int]:
    """(-1)^|z| for each `level` + `by` * z in `downset`. Upwards, they sum to its coefficient."""
    cube = {level: 1}
    for axis in range(len(level)):
        for corner, sign in list(cube.items()):
            if (other := step(corner, axis, by)) in downset:
                cube[other] = -sign
    return cube


class _Neighbourhood:
    """The levels that it may pay to drop, given the cubes of the lost ones."""

    def __init__(self, downset: set[Level], cubes: list[dict[Level, int]]) -> None:
        self._downset = downset
        self._top = max(map(sum, downset))
        # A formula needs a grid, so the least level stays.
        self._corners = sorted(set().union(*cubes) - {min(downset)})

    def weight(self, level: Level) -> int:
        return 1 << 2 * (self._top - sum(level))

    def within(self, budget: int) -> tuple[list[Level], int | None]:
        """The levels that a drop of this weight can hold, and the least budget that may add any.

        That budget is None if there are no more to add.
        """
        upsets: dict[Level, set[Level] | None] = {}
        beyond: list[int] = []

        def upset(level: Level) -> set[Level] | None:
            if level not in upsets:
                upsets[level] = None
                found, weight = {level}, self.weight(level)
                if weight <= budget:
                    for above in _finer(level, self._downset):
                        if (more := upset(above)) is None:
                            return None
                        found |= more
                    weight = sum(map(self.weight, found))
                if weight <= budget:
                    upsets[level] = found
                else:
                    beyond.append(weight)
            return upsets[level]

        levels = set().union(*filter(None, map(upset, self._corners)))
        return sorted(levels), min(beyond, default=None)


def _least_drop(
    downset: set[Level], cubes: list[dict[Level, int]]
) -> tuple["_Program", set[Level]]:
    """The lightest upset of `downset` without which each cube sums to 0, and its program.

    Only a neighbourhood of the losses is searched, and that loses nothing. A lost level's
    coefficient depends on its cube alone, so a best drop holds only corners of cubes and the
    levels above them: any other level could be put back. And a corner takes all levels above it
    along, so it is not in the best drop if they weigh more than a drop that is known to work.
    The budget for that weight grows until the corners that it rules out are too heavy to matter.
    """
    neighbourhood = _Neighbourhood(downset, cubes)
    # Any start is correct. This one mostly suffices: a top level moves a coefficient by one.
    budget = 8 + sum(abs(sum(cube.values())) for cube in cubes)
    while True:
        levels, beyond = neighbourhood.within(budget)
        program = _drop_program(levels, downset, cubes)
        weights = {column: neighbourhood.weight(level) for column, level in enumerate(levels)}
        dropped = program.minimize(weights)
        if dropped is not None:
            budget = sum(map(neighbourhood.weight, dropped))
            if beyond is None or budget < beyond:
                return program, dropped
        else:
            assert beyond is not None, "some grid survives, and it alone is a formula"
            budget = 4 * beyond


def _drop_program(
    levels: list[Level], downset: set[Level], cubes: list[dict[Level, int]]
) -> "_Program":
    """The conditions on a drop: it is an upset, and takes each lost coefficient to 0."""
    program = _Program(levels)
    column = {level: index for index, level in enumerate(levels)}
    for level in levels:
        for above in _finer(level, downset):
            program.add_row({column[above]: 1, column[level]: -1}, 0, 1)
    for cube in cubes:
        terms = {column[corner]: sign for corner, sign in cube.items() if corner in column}
        program.add_row(terms, sum(cube.values()), sum(cube.values()))
    return program


def _fewest_new_grids(program: "_Program", downset: set[Level], free: set[Level]) -> set[Level]:
    """Of the drops that `program` allows, one whose formula has the fewest grids not in `free`."""
    changes: dict[Level, dict[int, int]] = defaultdict(dict)
    for column, level in enumerate(program.levels):
        for grid, sign in _cube(level, downset, -1).items():
            if grid not in free:
                changes[grid][column] = sign
    uses = {}
    for grid, terms in changes.items():
        # Unless `used` is 1, the drop must take the grid's coefficient from `before` to 0.
        before = sum(_cube(grid, downset, 1).values())
        reach, used = abs(before) + len(terms), program.add_column(1)
        program.add_row({**terms, used: reach}, before, 3 * reach)
        program.add_row({**terms, used: -reach}, -3 * reach, before)
        uses[used] = 1
    dropped = program.minimize(uses)
    assert dropped is not None, "the drop found first still meets every condition"
    return dropped


class _Program:
    """An integer program whose first columns say which of `levels` are dropped."""

    def __init__(self, levels: list[Level]) -> None:
        self.levels = levels
        self._bounds = [1] * len(levels)
        self._rows: list[tuple[Mapping[int, int], int, int]] = []

    def add_column(self, most: int) -> int:
        """A new unknown, from 0 to `most`."""
        self._bounds.append(most)
        return len(self._bounds) - 1

    def add_row(self, terms: Mapping[int, int], least: int, most: int) -> None:
        self._rows.append((terms, least, most))

    def minimize(self, weights: Mapping[int, int]) -> set[Level] | None:
        """The drop of least weight, or None. From then on, only drops as light are allowed.

        The weights are powers of 4, and may span more than floating point can, so they are taken
        a digit at a time, from the leading one. The lower digits may yet make up for a worse
        leading part, but by no more than they add to the solution in hand: that much is carried.
        """
        least = min(weights.values(), default=1)
        rest = {column: weight // least for column, weight in weights.items()}
        carry: dict[int, int] = {}
        while True:
            unit = max([_RADIX, *rest.values(), *carry.values()]) // _RADIX
            costs = {column: w // unit for column, w in (rest | carry).items() if w >= unit}
            rest = {column: weight for column, weight in rest.items() if weight < unit}
            if (values := self._solve(costs)) is None:
                return None
            best = _dot(costs, values)
            if not rest:
                self.add_row(costs, best, best)
                return {level for level, value in zip(self.levels, values, strict=False) if value}
            room = _dot(rest, values) // unit
            excess = self.add_column(room)
            self.add_row({**costs, excess: -1}, best, best)
            carry = {excess: unit} if room else {}

    def _solve(self, costs: Mapping[int, int]) -> list[int] | None:
        """The unknowns at the least cost, or None if the rows cannot be met."""
        if any(not terms and not least <= 0 <= most for terms, least, most in self._rows):
            return None
        import highspy  # not at the top: start-up time counts, and most runs never get here

        highs = highspy.Highs()
        for name, value in _OPTIONS.items():
            highs.setOptionValue(name, value)
        highs.passModel(self._model(highspy, costs))
        if highs.run() == highspy.HighsStatus.kError:
            # HiGHS refuses a thread count other than that of its first use in the process.
            highs.setOptionValue("threads", 0)
            highs.run()
        status = highs.getModelStatus()
        if status == highspy.HighsModelStatus.kInfeasible:
            return None
        if status != highspy.HighsModelStatus.kOptimal:
            raise GridquorumError(f"HiGHS found no formula: {highs.modelStatusToString(status)}")
        return [round(value) for value in highs.getSolution().col_value]

    def _model(self, highspy: Any, costs: Mapping[int, int]) -> Any:
        rows, least, most = zip(*self._rows, strict=True)
        columns = len(self._bounds)
        model = highspy.HighsLp()
        model.num_col_, model.num_row_ = columns, len(rows)
        model.col_cost_ = [costs.get(column, 0) for column in range(columns)]
        model.col_lower_, model.col_upper_ = [0] * columns, self._bounds
        model.integrality_ = [highspy.HighsVarType.kInteger] * columns
        model.row_lower_, model.row_upper_ = least, most
        model.a_matrix_.format_ = highspy.MatrixFormat.kRowwise
        model.a_matrix_.start_ = [0, *accumulate(map(len, rows))]
        model.a_matrix_.index_ = [column for row in rows for column in row]
        model.a_matrix_.value_ = [value for row in rows for value in row.values()]
        return model


def _dot(terms: Mapping[int, int], values: list[int]) -> int:
    return sum(factor * values[column] for column, factor in terms.items())
