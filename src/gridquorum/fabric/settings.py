"""The variables with which a rank's MPI and libraries survive deaths and share cores."""

import os

__all__ = ["NO_UCX_HOOKS", "rank_environment", "rank_settings"]

# No barrier at the end, no component that is unaware of deaths, and no core held while idle.
_RANKS = {
    "OMPI_MCA_async_mpi_finalize": "1",
    "OMPI_MCA_coll": "^ucc,han",
    "OMPI_MCA_osc": "^ucx",
    "OMPI_MCA_mpi_yield_when_idle": "1",
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "MKL_NUM_THREADS": "1",
}
NO_UCX_HOOKS = {"UCX_MEM_EVENTS": "no"}
"""An MPI that links to UCX spins for 0.4 s on being loaded, to hook calls that only UCX needs."""
# On several hosts the site's own choice of network must stand.
_ONE_HOST = {
    "OMPI_MCA_pml": "ob1",
    "OMPI_MCA_btl": "self,sm,tcp",
    "OMPI_MCA_btl_tcp_if_include": "lo",
    "MPIR_CVAR_CH4_NETMOD": "ofi",
    "FI_PROVIDER": "tcp",
    "FI_TCP_IFACE": "lo",
    **NO_UCX_HOOKS,
}
_EXCLUDED_INTERFACES = "OMPI_MCA_btl_tcp_if_exclude"


def rank_settings(spans_hosts: bool = False) -> dict[str, str]:
    """The variables that a rank needs. The user's own values win."""
    defaults = _RANKS | ({} if spans_hosts else _ONE_HOST)
    if _EXCLUDED_INTERFACES in os.environ:
        defaults.pop("OMPI_MCA_btl_tcp_if_include", None)
    settings = {name: os.environ.get(name, value) for name, value in defaults.items()}
    # PETSc's handler would answer a signal on one rank by aborting them all.
    options = os.environ.get("PETSC_OPTIONS", "").removeprefix("-no_signal_handler")
    return settings | {"PETSC_OPTIONS": f"-no_signal_handler {options.strip()}".strip()}


def rank_environment(spans_hosts: bool = False) -> dict[str, str]:
    """This process's environment, with the settings that a rank needs."""
    return os.environ | rank_settings(spans_hosts)
