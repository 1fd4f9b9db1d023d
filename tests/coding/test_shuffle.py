"""The real nodes' shuffles in one process, with each packet counted as it is sent."""

import random
from fractions import Fraction
from itertools import combinations
from math import comb

import pytest
from modelled_nodes import make_setup, value, values_of

import gridquorum as gq
from gridquorum.coding.store import Store
from gridquorum.runtime.codec import Corrupt
from gridquorum.runtime.messages import Piece
from gridquorum.workloads.mapreduce.layout import deal
from gridquorum.workloads.mapreduce.setup import Layout
from gridquorum.workloads.mapreduce.shuffle import Shuffle, in_effect

TABLES = 0


def mapped(setup, size):
    outputs = range(setup.outputs)
    return [values_of([value(f, d, size) for d in outputs]) for f in range(len(setup.sizes))]


def shuffle(setup, active, size, files=None, spoilt=None, folder=None):
    """The load, the bytes received over all, and the notes. Checks every node's values."""
    files = files or mapped(setup, size)
    ranges = {node: range(*ends) for node, ends in deal(range(setup.outputs), active).items()}
    batches = in_effect(setup.batches, Layout(list(active), {}, {}, 0, 0))
    nodes = {}
    for node in active:
        own = {f: files[f] for batch in batches if batch.holders >> node & 1 for f in batch.files}
        own |= {f: values for (n, f), values in (spoilt or {}).items() if n == node}
        store = Store(setup.budget, folder)
        nodes[node] = Shuffle(node, active, batches, ranges, own, store, setup.is_coded)
    sent, received = exchange(nodes)
    notes = [node.note(0) for node in nodes.values()]
    assert sent == sum(note.payload_bytes for note in notes)
    for node in nodes.values():
        found = [[v.read(i)[1].tobytes() for i in range(len(node.outputs))] for v in node.close()]
        due = [[value(file, d, size) for d in node.outputs] for file in range(len(files))]
        assert found == (due if node.outputs else [])
    total = sum(values.size for values in files) or 1
    return Fraction(sent, total), Fraction(received, total), notes


def exchange(nodes):
    sent = received = 0
    draw = random.Random(0)
    while not all(node.is_done() for node in nodes.values()):
        packets = [(n, p) for n, node in nodes.items() for p in iter(node.next_packet, None)]
        assert packets, "the shuffle is stuck"
        draw.shuffle(packets)
        for sender, (piece, lengths) in packets:
            if piece.label[0] != TABLES:
                sent, received = sent + piece.values.size, received + sum(lengths.values())
            for receiver, length in lengths.items():
                nodes[receiver].take(sender, Piece(piece.label, piece.values[:length].copy()))
    return sent, received


@pytest.mark.parametrize("nodes", range(1, 8))
def test_every_active_set_decodes_at_exactly_the_optimal_load(nodes):
    for quorum in range(1, nodes + 1):
        for storage in range(nodes - quorum + 1, nodes + 1):
            setup = make_setup(nodes, quorum, storage, comb(nodes, storage), quorum)
            files = mapped(setup, 60)
            for active in combinations(range(nodes), quorum):
                load, received, _ = shuffle(setup, active, 60, files)
                assert load == gq.optimal_load(nodes, quorum, storage)
                assert received == 1 - Fraction(storage, nodes)


@pytest.mark.parametrize(("storage", "files"), [("5/2", 120), ("7/3", 180), ("11/2", 12)])
def test_memory_sharing_meets_the_envelope(storage, files):
    setup = make_setup(6, 5, storage, files, 10)
    for active in combinations(range(6), 5):
        assert shuffle(setup, active, 60)[0] == gq.optimal_load(6, 5, Fraction(storage))


def test_sixteen_nodes_with_64_files_stay_within_a_load_of_031():
    setup = make_setup(16, 14, 4, 64, 14)
    files = mapped(setup, 6)
    loads = [shuffle(setup, active, 6, files)[0] for active in combinations(range(16), 14)]
    assert len(loads) == 120
    assert gq.optimal_load(16, 14, 4) < min(loads) <= max(loads) <= Fraction("0.31")


def test_the_uncoded_load_is_what_each_node_lacks():
    load, received, _ = shuffle(make_setup(6, 5, 3, 20, 5, is_coded=False), [0, 1, 3, 4, 5], 60)
    assert load == received == Fraction(1, 2)


@pytest.mark.parametrize("seed", range(150))
def test_uneven_and_empty_values_arrive_with_no_padding_on_the_wire(seed, tmp_path):
    draw = random.Random(seed)
    nodes = draw.randint(2, 9)
    active = sorted(draw.sample(range(nodes), draw.randint(1, nodes)))
    storage = min(nodes - len(active) + 1 + Fraction(draw.randint(0, 6), 3), nodes)
    job = nodes, len(active), storage, draw.randint(1, 25), draw.randint(1, 12)
    size, budget = draw.choice([-1, -3, -100, -100_000]), draw.choice([0, 1 << 30])
    coded = shuffle(make_setup(*job, True, budget), active, size, folder=tmp_path)
    plain = shuffle(make_setup(*job, False, budget), active, size, folder=tmp_path)
    assert coded[0] <= coded[1] == plain[0] == plain[1]


def spoil(setup, node, output):
    """A copy of one of the node's files, with a bit flipped after its checksum was taken."""
    file = next(batch.files[0] for batch in setup.batches if batch.holders >> node & 1)
    values = mapped(setup, 60)[file]
    values.blob.read(*values.extent(output, output + 1))[:] ^= 4
    return {(node, file): values}


def test_values_that_a_spoilt_copy_garbles_are_fetched_uncoded():
    setup = make_setup(4, 4, 2, 6, 4)
    load, _, notes = shuffle(setup, range(4), 60, spoilt=spoil(setup, 1, 3))
    fetched = sum(note.fetched for note in notes)
    assert fetched == 3  # the spoilt value, and one that each packet with it was to deliver
    assert load == gq.optimal_load(4, 4, 2) + Fraction(fetched, 24)


@pytest.mark.parametrize("output", [0, 3])
def test_a_node_never_uses_or_serves_a_value_that_has_changed_in_its_memory(output):
    setup = make_setup(4, 4, 2, 6, 4)
    with pytest.raises(Corrupt):
        shuffle(setup, range(4), 60, spoilt=spoil(setup, 0, output))
