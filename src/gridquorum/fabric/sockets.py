"""A process's two ZeroMQ sockets, which only the processes of its run can use."""

import os
import secrets
import socket
import threading
import time
from contextlib import suppress
from itertools import count
from typing import Any

import zmq
from zmq.utils import z85

from gridquorum.runtime.folder import Network

__all__ = ["Sockets", "new_network"]

_CONNECT_SECONDS = 0.1
_MORE, _NOW = int(zmq.SNDMORE), int(zmq.NOBLOCK)


def new_network(spans_hosts: bool) -> Network:
    """The network of a new run."""
    return Network(zmq.curve_keypair()[1] if spans_hosts else b"")


class Sockets:
    """One socket receives from all peers, and one sends to all. Neither ever blocks or drops.

    On one host they are Unix sockets that admit only the same user, and leave no file behind.
    Between hosts they are TCP, and admit only those who hold the run's CURVE key.
    """

    def __init__(self, network: Network) -> None:
        self._context = zmq.Context()
        self.inbox = self._context.socket(zmq.DEALER)
        self._outbox = self._context.socket(zmq.ROUTER)
        self.inbox.rcvhwm = self._outbox.sndhwm = self.inbox.linger = 0
        self.inbox.backlog = 4096
        self._connected_by = 0.0
        self._routes: dict[str, bytes] = {}
        self._route_ids = (b"to%d" % number for number in count())
        self.address = self._bind_tcp(network.key) if network.key else self._bind_local()

    def send(self, address: str, frames: list[Any]) -> None:
        """Queue frames. Large ones are not copied, and must stay unchanged."""
        if address not in self._routes:
            self._routes[address] = route = next(self._route_ids)
            self._outbox.setsockopt(zmq.CONNECT_ROUTING_ID, route)
            self._outbox.connect(address)
            self._connected_by = time.monotonic() + _CONNECT_SECONDS
        for frame in (self._routes[address], *frames[:-1]):
            self._outbox.send(frame, _MORE, copy=False)
        self._outbox.send(frames[-1], copy=False)

    def receive(self) -> list[memoryview]:
        """The frames of the next message, or none."""
        try:
            frames = [self.inbox.recv(_NOW, copy=False)]
        except zmq.Again:
            return []
        while frames[-1].more:
            frames.append(self.inbox.recv(copy=False))
        return [frame.buffer for frame in frames]

    def disconnect(self, address: str) -> None:
        """Free the connection and what is queued for it."""
        if self._routes.pop(address, None):
            with suppress(zmq.ZMQError):
                self._outbox.disconnect(address)

    def close(self, linger: float) -> None:
        """Wait up to `linger` seconds for queued messages to leave."""
        # ZeroMQ drops what is queued on a connection that is closed while it is being made.
        time.sleep(min(max(self._connected_by - time.monotonic(), 0), linger))
        self.inbox.close()
        self._outbox.close(round(1000 * linger))
        # With a message queued for a dead peer, ZeroMQ can wait here past any linger.
        closing = threading.Thread(target=self._context.term, daemon=True)
        closing.start()
        closing.join(linger + 0.01)

    def _bind_local(self) -> str:
        address = f"ipc://@gridquorum-{secrets.token_hex(12)}"
        self.inbox.setsockopt(zmq.IPC_FILTER_UID, os.getuid())
        self.inbox.bind(address)
        # A peer binds before its address is known, so whoever binds it later is a stranger.
        self._outbox.reconnect_ivl = -1
        return address

    def _bind_tcp(self, secret: bytes) -> str:
        public = zmq.curve_public(secret)
        gate = self._context.socket(zmq.REP)
        gate.bind("inproc://zeromq.zap.01")
        threading.Thread(target=_admit, args=(gate, public), daemon=True).start()
        self.inbox.curve_server, self.inbox.curve_secretkey = True, secret
        self._outbox.curve_secretkey = secret
        self._outbox.curve_publickey = self._outbox.curve_serverkey = public
        host = socket.gethostbyname(socket.gethostname())
        return f"tcp://{host}:{self.inbox.bind_to_random_port(f'tcp://{host}')}"


def _admit(gate: zmq.Socket[bytes], public: bytes) -> None:
    """Answer ZAP requests (ZeroMQ RFC 27). Without this, CURVE accepts any client's key."""
    key = z85.decode(public)
    with suppress(zmq.ContextTerminated), gate:
        while True:
            version, request, *_, mechanism, client = gate.recv_multipart()
            status = b"200" if (mechanism, client) == (b"CURVE", key) else b"400"
            gate.send_multipart([version, request, status, b"", b"", b""])
