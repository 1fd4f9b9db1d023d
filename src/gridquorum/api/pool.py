"""Fits a job's pool to the machine, or to the ranks that the user has started."""

import math
import os
from dataclasses import dataclass

import psutil

from gridquorum.errors import InputError
from gridquorum.fabric.launcher import RECOVERY_FLAGS, UsersLauncher
from gridquorum.job.schema import FaultsTable, PoolTable
from gridquorum.runtime.messages import Role, Unit
from gridquorum.runtime.policy import Policy
from gridquorum.workloads.occasion import Resources

__all__ = ["Pool", "fit_pool", "resources"]

# A rank takes at least this much memory, with its supervisor.
_RANK_BYTES = 64 << 20


@dataclass(frozen=True)
class Pool:
    """How the run's processes start, and how many there are."""

    mode: str
    policy: Policy

    def first_units(self) -> tuple[Unit, ...]:
        """The units that the launcher starts."""
        roles: tuple[Role, ...] = ("manager", "reducer", "cohort")
        started = roles if self.mode == "static" else roles[:1]
        return tuple(unit for role in started for unit in self.policy.units(role, 0))

    def describe(self) -> str:
        """The mode, the pool, and what it survives."""
        policy = self.policy
        cohort = "cohort" if policy.reducers else "node"
        counts = {cohort: policy.cohorts, "reducer": policy.reducers, "manager": policy.managers}
        cohorts, *others = (_counted(count, word) for word, count in counts.items() if count)
        sizes = ", ".join([f"{cohorts} of {_counted(policy.ranks, 'rank')}", *others])
        if not policy.replaceable:
            survives = f"no death, since mpiexec was started without {RECOVERY_FLAGS}"
        else:
            roles = [f"{word}s" for word, count in counts.items() if count > (word == "manager")]
            survives = "dead and hung " + " and ".join(", ".join(roles).rsplit(", ", 1))
            survives += "" if "cohort" in policy.replaceable else f", but replaces no {cohort}"
        return f"{self.mode} mode: {sizes}; it survives {survives}"


def _counted(count: int, word: str) -> str:
    return f"{count} {word}{'s' * (count > 1)}"


def resources(launcher: UsersLauncher | None) -> Resources:
    """What the run's hosts have, if they are like this one."""
    hosts = -(-launcher.size // launcher.local_size) if launcher else 1
    return Resources(hosts, psutil.virtual_memory().total * hosts)


def fit_pool(
    table: PoolTable, faults: FaultsTable, tasks: int, launcher: UsersLauncher | None
) -> Pool:
    """Raises an `InputError` if the pool that the job asks for cannot be had."""
    cores = len(os.sched_getaffinity(0))
    mode: str = "spawn" if table.mode == "auto" else table.mode
    managers, cohorts = table.managers, table.cohorts
    if launcher:
        # A launcher may have bound this process to one core, but those that it spawns are free.
        cores = os.cpu_count() or 1
        mode, managers, cohorts = _share_ranks(table, launcher)
    cohorts = cohorts or max(min(cores // table.ranks, tasks), 1)
    ranks = managers + table.reducers + cohorts * table.ranks
    if ranks * _RANK_BYTES > resources(launcher).memory:
        raise InputError(f"pool: {ranks:,} ranks do not fit in memory; use fewer")
    replaceable: tuple[Role, ...] = ("reducer", "cohort") if mode == "spawn" else ("reducer",)
    is_deaf = faults.heartbeat_timeout == math.inf
    policy = Policy(
        cohorts=cohorts,
        ranks=table.ranks,
        reducers=table.reducers,
        managers=managers,
        replaceable=replaceable if not launcher or launcher.survives_deaths() else (),
        on_loss=faults.on_loss,
        attempts=faults.attempts,
        heartbeat_timeout=faults.heartbeat_timeout,
        # Progress comes with the heartbeats.
        stall_timeout=math.inf if is_deaf else faults.stall_timeout,
        task_limit=faults.task_limit,
    )
    return Pool(mode, policy)


def _share_ranks(table: PoolTable, launcher: UsersLauncher) -> tuple[str, int, int | None]:
    """The mode and the managers under the user's launcher, and the cohorts if that fixes them."""
    size = launcher.size
    least = table.managers + table.reducers + (table.cohorts or 1) * table.ranks
    if table.mode == "static" and size < least:
        raise InputError(f"static mode needs {least} ranks for this pool, but {size} were started")
    if table.mode == "spawn" or size < least:
        return "spawn", size, table.cohorts
    # Ranks that fill no cohort stand by as managers.
    cohorts = table.cohorts or (size - table.managers - table.reducers) // table.ranks
    return "static", size - table.reducers - cohorts * table.ranks, cohorts
