# MPI is the folder of the MPI to build with. If it is not gridquorum's, set solver.launcher.
MPI ?= ../../.env
export OMPI_FC ?= gfortran
export MPICH_FC ?= gfortran

transport: transport.f90
	"$(MPI)/bin/mpifort" -O2 -o $@ $<
