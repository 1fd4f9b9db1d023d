"""Theorem 1, against the counts of the paper's section IV-B and the load of Li et al."""

from fractions import Fraction
from math import comb

import pytest

import gridquorum as gq


def by_counting_signals(nodes, quorum, storage):
    rounds = range(storage + quorum - nodes, min(storage, quorum - 1) + 1)
    signals = {
        n: (quorum - n) * comb(quorum, n) * comb(nodes - quorum, storage - n) for n in rounds
    }
    return sum(Fraction(count, n * quorum * comb(nodes, storage)) for n, count in signals.items())


def test_the_load_is_that_of_the_signals_in_every_round():
    assert gq.optimal_load(nodes=6, quorum=5, storage=3) == Fraction(13, 60)
    for nodes in range(1, 13):
        for quorum in range(1, nodes + 1):
            for storage in range(nodes - quorum + 1, nodes + 1):
                load = gq.optimal_load(nodes, quorum, storage)
                assert isinstance(load, Fraction)
                assert load == by_counting_signals(nodes, quorum, storage)


def test_without_stragglers_it_is_the_load_of_li_et_al():
    for storage in range(1, 11):
        assert gq.optimal_load(10, 10, storage) == (1 - Fraction(storage, 10)) / storage


@pytest.mark.parametrize(("storage", "share"), [(2.5, "1/2"), (2.1, "1/10"), (7 / 3, "1/3")])
def test_a_fractional_storage_lies_on_the_line_between_its_neighbours(storage, share):
    low, high, share = gq.optimal_load(6, 5, 2), gq.optimal_load(6, 5, 3), Fraction(share)
    assert gq.optimal_load(6, 5, storage) == gq.optimal_load(6, 5, 2 + share)
    assert gq.optimal_load(6, 5, storage) == low + share * (high - low)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [((6, 4, 2), "at least 3"), ((6, 7, 2), "quorum <= nodes"), ((6, 6, 7), "at most 6")],
)
def test_a_point_off_the_curves_is_refused(arguments, words):
    with pytest.raises(gq.InputError, match=words):
        gq.optimal_load(*arguments)
