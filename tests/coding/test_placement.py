from collections import Counter
from fractions import Fraction
from itertools import combinations

import pytest

from gridquorum.coding.designs import Design, designs, members
from gridquorum.coding.placement import choose_designs, place


def test_the_subsets_are_every_set_of_r_nodes():
    holders = Design("subsets", 7, 3).holders(35)
    assert sorted(tuple(members(mask)) for mask in holders) == list(combinations(range(7), 3))


def test_the_words_have_a_node_in_each_row_and_sum_to_zero():
    holders = Design("words", 12, 4).holders(27)
    assert len(set(holders)) == 27
    for nodes in map(members, holders):
        assert [node // 3 for node in nodes] == [0, 1, 2, 3]
        assert sum(nodes) % 3 == 0


@pytest.mark.parametrize("nodes", [1, 4, 6, 9, 12, 16])
def test_any_number_of_files_is_spread_evenly_with_r_copies_of_each(nodes):
    for storage in range(1, min(nodes, 4) + 1):
        for design in designs(nodes, storage):
            for files in (1, 2, 5, 17, 100, 131):
                batches = place(nodes, Fraction(storage), [design.name], [1] * files)
                assert sorted(f for batch in batches for f in batch.files) == list(range(files))
                assert {batch.holders.bit_count() for batch in batches} == {storage}
                loads = Counter(n for b in batches for n in members(b.holders) * len(b.files))
                counts = [loads[node] for node in range(nodes)]
                assert max(counts) - min(counts) <= 2, (design, files)


def test_a_design_with_billions_of_batches_places_a_few_files():
    batches = place(60, Fraction(29), ["subsets"], [1] * 200)
    assert len({batch.holders for batch in batches}) == 200


def test_a_fractional_storage_is_the_mean_number_of_copies():
    batches = place(5, Fraction(7, 3), ["subsets"] * 2, [1] * 30)
    assert Counter(b.holders.bit_count() for b in batches for _ in b.files) == {2: 20, 3: 10}


def test_large_and_small_files_are_mixed_in_every_batch():
    sizes = [1000 if file % 6 == 0 else 1 for file in range(36)]
    batches = place(4, Fraction(2), ["subsets"], sizes)
    assert {sum(sizes[file] for file in batch.files) for batch in batches} == {1005}


@pytest.mark.parametrize(("files", "name"), [(64, "words"), (1820, "subsets"), (1830, "subsets")])
def test_the_design_with_the_lower_load_is_chosen(files, name):
    assert choose_designs(16, 14, Fraction(4), files) == [name]
