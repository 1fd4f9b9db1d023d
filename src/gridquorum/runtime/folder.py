"""The run's folder, and the description of the run that every process reads from it."""

from dataclasses import dataclass
from pathlib import Path

import msgspec

from gridquorum.runtime.inject import Fault
from gridquorum.runtime.messages import Peer
from gridquorum.runtime.policy import Policy

__all__ = ["Folder", "Network", "Spec"]


class Network(msgspec.Struct, frozen=True):
    """With a `key`, the run spans hosts, and its sockets admit only those who know the key."""

    key: bytes = b""


class Spec(msgspec.Struct, frozen=True, kw_only=True):
    """One launch of a run. `workload` names a `module:function` that makes it from `setup`."""

    workload: str
    setup: bytes
    policy: Policy
    mode: str
    network: Network
    front: Peer
    front_pid: int | None
    """The process that started the launcher, if the run is to end with it."""
    epoch: int
    deadline: float
    """As `time.time()`."""
    journal: bool
    faults: tuple[Fault, ...]


@dataclass(frozen=True)
class Folder:
    """Where things lie. All hosts of a run see the same folder."""

    path: Path

    @property
    def answers(self) -> Path:
        """The journal."""
        return self.path / "answers"

    @property
    def leases(self) -> Path:
        return self.path / "leases"

    @property
    def logs(self) -> Path:
        return self.path / "logs"

    @property
    def scratch(self) -> Path:
        """What matters to one launch alone."""
        return self.path / "scratch"

    def draft(self, round_id: int) -> Path:
        """The result of a round, while it is being written."""
        return self.scratch / f"draft-{round_id}"

    def write_spec(self, spec: Spec) -> None:
        """Store the spec for the owner's eyes only, since it holds the network's key."""
        (self.scratch / "spec").touch(0o600, exist_ok=False)
        (self.scratch / "spec").write_bytes(msgspec.msgpack.encode(spec))

    def read_spec(self) -> Spec:
        """The present launch's spec."""
        return msgspec.msgpack.decode((self.scratch / "spec").read_bytes(), type=Spec)
