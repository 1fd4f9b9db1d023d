"""Moves a trade's packets between cohorts, all at once, with a bounded number on their way."""

from collections import Counter, defaultdict
from collections.abc import Callable

from gridquorum.runtime.keeping import Packet, Trade
from gridquorum.runtime.messages import Message, Order, Parcel, Peer, Piece, Receipt, Unit

__all__ = ["HAS_MULTICAST", "Exchange"]

HAS_MULTICAST = False
"""Whether `Exchange.multicast` puts a packet on the network only once."""

# What a parcel counts for in a window, beside its bytes.
_ENVELOPE = 256


class Exchange:
    """It never waits: its caller feeds it what arrives, and calls `pump`."""

    def __init__(
        self, unit: Unit, order: Order, trade: Trade, send: Callable[[Peer, Message], None]
    ) -> None:
        self._unit, self._round, self.trade, self._send = unit, order.round, trade, send
        self._peers = {partner.slot: peer for partner, peer in order.partners}
        self._waiting: Packet | None = None
        self._parcels = 0
        self._seen: dict[int, set[int]] = defaultdict(set)
        self._owed: set[int] = set()
        self._sent: Counter[int] = Counter()
        self._confirmed: Counter[int] = Counter()
        self._taken: Counter[int] = Counter()
        self.wire_bytes = 0

    def is_done(self) -> bool:
        """Whether the trade is over, with nothing left to send."""
        return self._waiting is None and self.trade.is_done()

    def take(self, message: Parcel | Receipt) -> None:
        """Take a message of this exchange's round."""
        sender = message.unit.slot
        if isinstance(message, Receipt):
            self._confirmed[sender] = max(self._confirmed[sender], message.nbytes)
        elif message.number not in self._seen[sender]:
            self._seen[sender].add(message.number)
            self._taken[sender] += message.piece.values.size + _ENVELOPE
            self._owed.add(sender)
            self.trade.take(sender, message.piece)

    def pump(self) -> None:
        """Confirm what has been taken, and send what the windows allow."""
        for slot in self._owed:
            self._send(self._peers[slot], Receipt(self._unit, self._round, self._taken[slot]))
        self._owed.clear()
        while packet := self._waiting or self.trade.next_packet():
            window = self.trade.window
            if any(self._sent[slot] - self._confirmed[slot] >= window for slot in packet.lengths):
                self._waiting = packet
                return
            self._waiting = None
            self.multicast(packet)

    def multicast(self, packet: Packet) -> None:
        """Send one packet to several cohorts. Over point-to-point links, each gets a copy."""
        label, values = packet.piece.label, packet.piece.values
        self._parcels += 1
        for slot, length in packet.lengths.items():
            parcel = Parcel(self._unit, self._round, self._parcels, Piece(label, values[:length]))
            self._send(self._peers[slot], parcel)
            self._sent[slot] += length + _ENVELOPE
            self.wire_bytes += length
