# Builds two of PETSc's tutorials as they are, from Debian's libpetsc3.18-dev-examples.
PETSC_TUTORIALS ?= /usr/share/petsc/3.18/share/petsc/examples/src/ts/tutorials
PETSC ?= ../../.env
export OMPI_CC ?= gcc

REACTION := $(PETSC_TUTORIALS)/advection-diffusion-reaction
BUILD = "$(PETSC)/bin/mpicc" -O2 -o $@ $^ -lpetsc -lm

all: ex13 ex5

ex13: $(PETSC_TUTORIALS)/ex13.c
	$(BUILD)

ex5: $(REACTION)/ex5.c $(REACTION)/reaction_diffusion.c
	$(BUILD)
