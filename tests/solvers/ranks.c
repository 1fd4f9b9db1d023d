/* Each rank writes one number: 100 times its world's size, plus its rank. */
#include <mpi.h>
#include <signal.h>
#include <stdio.h>

int main(int argc, char **argv) {
  int rank, size;
  char name[32];
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  if (argc > 1 && rank == 1) raise(SIGKILL);
  MPI_Barrier(MPI_COMM_WORLD);
  sprintf(name, "u%d.txt", rank);
  FILE *file = fopen(name, "w");
  fprintf(file, "%d\n", 100 * size + rank);
  fclose(file);
  return MPI_Finalize();
}
