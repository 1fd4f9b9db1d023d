#!/bin/sh
# Installs what the tests need beside .env/: compilers, and the sources of PETSc's tutorials.
set -eu
packages="gcc gfortran libc6-dev libpetsc3.18-dev-examples"
tutorials=${PETSC_TUTORIALS:-/usr/share/petsc/3.18/share/petsc/examples/src/ts/tutorials}

if command -v gcc >/dev/null && command -v gfortran >/dev/null && [ -d "$tutorials" ]; then
    exit 0
fi
if [ "$(id -u)" != 0 ] || ! command -v apt-get >/dev/null; then
    echo "The tests need gcc, gfortran, and PETSC_TUTORIALS set to PETSc's src/ts/tutorials." >&2
    echo "On Debian 12: sudo apt-get install --no-install-recommends $packages" >&2
    exit 1
fi
apt-get update -qq
# shellcheck disable=SC2086
DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends $packages
