/* Rank N touches (N + 1) * 1,000 pages, and then works for (N + 1) * 25 ms in each of four steps. MPI's barrier spins,
 * so CPU time hides that; the duration of step/work shows it, as an imbalance of 60% among four ranks.
 *
 *   mpicc mpi_regions.c $(pkg-config --cflags --libs hwtally) -o app
 *   mpirun -n 4 hwtally stat --per thread,region -o run.%r.hwt -- ./app
 *   hwtally report run.*.hwt
 */
#include <hwtally.h>
#include <mpi.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    PAGES = 1000,
    STEPS = 4
};

static void touch(size_t pages)
{
    size_t page = (size_t)sysconf(_SC_PAGESIZE);
    char *memory = mmap(NULL, pages * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    if (memory == MAP_FAILED)
        MPI_Abort(MPI_COMM_WORLD, 1);
    madvise(memory, pages * page, MADV_NOHUGEPAGE);
    HWTALLY_REGION("touch");
    for (size_t i = 0; i < pages; i++)
        memory[i * page] = 1;
}

static void work(double seconds)
{
    HWTALLY_REGION("work");
    for (double end = MPI_Wtime() + seconds; MPI_Wtime() < end;)
        continue;
}

static void wait_for_the_others(void)
{
    HWTALLY_REGION("wait");
    MPI_Barrier(MPI_COMM_WORLD);
}

int main(int argc, char **argv)
{
    int rank;

    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    touch((size_t)(rank + 1) * PAGES);
    MPI_Barrier(MPI_COMM_WORLD);
    for (int step = 0; step < STEPS; step++) {
        HWTALLY_REGION("step");
        work((rank + 1) * 0.025);
        wait_for_the_others();
    }
    MPI_Finalize();
    return 0;
}
