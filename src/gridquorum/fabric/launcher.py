"""The MPI launcher: the one that the user started us with, or the one that we start."""

import os
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import psutil

from gridquorum.errors import InputError
from gridquorum.fabric.settings import rank_environment
from gridquorum.fabric.world import has_ulfm

__all__ = ["RECOVERY_FLAGS", "UsersLauncher", "launch_command"]

RECOVERY_FLAGS = "--with-ft ulfm (Open MPI) or -disable-auto-cleanup (MPICH)"

# With these the launcher lets the other ranks live when one dies.
_OPEN_MPI_LAUNCHER = {
    "PRTE_MCA_state_base_recoverable": "1",
    "PRTE_MCA_state_base_notify_errors": "1",
    "PRTE_MCA_state_base_error_non_zero_exit": "0",
    "PRTE_MCA_rmaps_default_mapping_policy": ":oversubscribe",
    "PRTE_MCA_hwloc_default_binding_policy": "none",
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
}
# A launcher would take these for signs that it is part of another job, or may use its hosts.
_FOREIGN = ("OMPI_", "PMIX_", "PRTE_", "PMI_", "HYDRA_", "HYDI_", "SLURM_", "PBS_")
_SETTINGS = ("OMPI_MCA_", "PRTE_MCA_", "PMIX_MCA_")


@dataclass(frozen=True)
class UsersLauncher:
    """The `mpiexec` or `srun` that started this process as one of `size` ranks."""

    size: int
    local_size: int

    @classmethod
    def find(cls) -> "UsersLauncher | None":
        """The launcher, if there is one. It starts no MPI."""
        get = os.environ.get
        if size := get("OMPI_COMM_WORLD_SIZE"):
            return cls(int(size), int(get("OMPI_COMM_WORLD_LOCAL_SIZE", size)))
        if (size := get("PMI_SIZE")) and (local_size := get("MPI_LOCALNRANKS")):
            return cls(int(size), int(local_size))
        tasks, nodes = int(get("SLURM_STEP_NUM_TASKS", 1)), int(get("SLURM_STEP_NUM_NODES", 1))
        return cls(tasks, tasks // nodes) if tasks > 1 else None

    @property
    def spans_hosts(self) -> bool:
        return self.local_size < self.size

    @property
    def is_hydra(self) -> bool:
        """Whether it is MPICH's."""
        return "MPI_LOCALNRANKS" in os.environ

    def survives_deaths(self) -> bool:
        """Whether it was started with the recovery flags, as far as a rank can tell."""
        if self.is_hydra:
            lines = (" ".join(parent.cmdline()) for parent in psutil.Process().parents()[:4])
            return any("-disable-auto-cleanup" in line for line in lines)
        if "OMPI_COMM_WORLD_SIZE" in os.environ:
            return has_ulfm()
        return True


def launch_command(ranks: int, command: list[str]) -> tuple[list[str], dict[str, str]]:
    """The command and environment that start `ranks` ranks on this host and survive deaths."""
    # Open MPI finds its helpers on the PATH, and nothing need be activated.
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ.get("PATH", os.defpath)])
    if not (mpiexec := shutil.which("mpiexec", path=path)):
        raise InputError("there is no mpiexec on the PATH: load the MPI that mpi4py was built for")
    environment = {
        name: value
        for name, value in rank_environment().items()
        if name.startswith(_SETTINGS) or not name.startswith(_FOREIGN)
    }
    version = subprocess.run([mpiexec, "--version"], capture_output=True, text=True, check=False)
    if "HYDRA" in version.stdout:
        flags = ["-disable-auto-cleanup", "-launcher", "fork", "-iface", "lo"]
    else:
        flags, environment = ["--with-ft", "ulfm"], _OPEN_MPI_LAUNCHER | environment
    return [mpiexec, *flags, "-n", str(ranks), *command], environment | {"PATH": path}
