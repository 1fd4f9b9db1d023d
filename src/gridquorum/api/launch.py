"""Runs any workload on a pool, in a folder."""

import os
from dataclasses import dataclass

from gridquorum.api.pool import Pool
from gridquorum.fabric.front import Front, Observer
from gridquorum.fabric.launcher import UsersLauncher
from gridquorum.fabric.sockets import new_network
from gridquorum.fabric.world import World
from gridquorum.runtime.folder import Folder, Spec
from gridquorum.runtime.inject import Fault
from gridquorum.runtime.lease import Lease
from gridquorum.runtime.messages import Outcome

__all__ = ["Launch"]


@dataclass(frozen=True)
class Launch:
    """`workload` names a `module:class`, which each process makes from `setup`."""

    workload: str
    setup: bytes
    pool: Pool
    deadline: float = float("inf")
    journal: bool = True
    faults: tuple[Fault, ...] = ()

    def run(
        self, folder: Folder, observe: Observer, launcher: UsersLauncher | None = None
    ) -> Outcome:
        """Start the processes, and return when they have all ended."""
        network = new_network(bool(launcher and launcher.spans_hosts))
        front = Front(network, launcher, observe)
        spec = Spec(
            workload=self.workload,
            setup=self.setup,
            policy=self.pool.policy,
            mode=self.pool.mode,
            network=network,
            front=front.peer,
            front_pid=None if launcher else os.getpid(),
            epoch=Lease(folder.leases).newest() + 1,
            deadline=self.deadline,
            journal=self.journal,
            faults=self.faults,
        )
        folder.write_spec(spec)
        return front.conduct(World(str(folder.path), self.pool.first_units()))
