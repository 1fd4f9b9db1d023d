import socket

import numpy as np
import pytest

from gridquorum.fabric.post import SocketPost
from gridquorum.fabric.sockets import new_network
from gridquorum.runtime.messages import Garbled, Notice, Parcel, Piece, Unit


@pytest.fixture
def open_post(monkeypatch):
    monkeypatch.setattr(socket, "gethostname", lambda: "localhost")
    posts = []
    yield lambda network: posts.append(SocketPost(network)) or posts[-1]
    for post in posts:
        post.close(linger=0)


def deliver(sender, receiver, message):
    sender.send(receiver.peer, message)
    sender.flush()
    return receiver.receive(10)


def parcel(size):
    return Parcel(Unit("cohort", 0, 1, 1), 1, 0, Piece((4,), np.arange(size * 2.0)[::2]))


@pytest.mark.parametrize("spans_hosts", [False, True])
@pytest.mark.parametrize("size", [0, 10, 100_000])
def test_an_array_arrives_as_it_was_sent_or_is_reported(open_post, spans_hosts, size):
    network = new_network(spans_hosts)
    sender, receiver = open_post(network), open_post(network)
    (arrived,) = deliver(sender, receiver, parcel(size))
    np.testing.assert_array_equal(arrived.piece.values, parcel(size).piece.values, strict=True)
    sender.garble()
    assert deliver(sender, receiver, parcel(size)) == [Garbled(sender.peer)]


def test_a_deposed_leader_is_not_heard(open_post):
    old, new, worker = (open_post(new_network(False)) for _ in range(3))
    old.epoch, new.epoch = 1, 2
    assert deliver(old, worker, Notice("first")) == [Notice("first")]
    assert deliver(new, worker, Notice("second")) == [Notice("second")]
    assert deliver(old, worker, Notice("late")) == []
