"""Starts an MPI library, and leaves a file whose suffix is the size of its world.

Usage: python -I -S probe.py LIBRARY FOLDER
"""

import ctypes
import sys
import tempfile

__all__: list[str] = []

# The handles of MPI_COMM_WORLD in MPICH and its kin, and in the standard ABI of MPI 5.
_MPICH_WORLD, _STANDARD_WORLD = 0x44000000, 0x101


def _world_size(library: str) -> int:
    mpi, size = ctypes.CDLL(library, ctypes.RTLD_GLOBAL), ctypes.c_int()
    fixed = ctypes.c_void_p(_STANDARD_WORLD if "libmpi_abi" in library else _MPICH_WORLD)
    mpi.MPI_Init(None, None)
    mpi.MPI_Comm_size(getattr(mpi, "ompi_mpi_comm_world", fixed), ctypes.byref(size))
    mpi.MPI_Finalize()
    return size.value


if __name__ == "__main__":
    tempfile.mkstemp(f".{_world_size(sys.argv[1])}", "size-", sys.argv[2])
