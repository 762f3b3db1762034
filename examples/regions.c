/* Four threads share the rows of a triangle, first in blocks and then in turn. Blocks give the last thread seven times
 * the work of the first, which shows as the imbalance of blocks/rows.
 *
 *   hwtally stat --per thread,region -- build/examples/regions
 */
#include <hwtally.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    THREADS = 4,
    ROWS = 2048,
    STEPS = 10
};

static pthread_barrier_t barrier;
static double *matrix;

static void relax_rows(size_t first, size_t end, size_t stride)
{
    HWTALLY_REGION("rows");
    for (size_t row = first; row < end; row += stride)
        for (size_t column = 1; column <= row; column++)
            matrix[row * ROWS + column] = (matrix[row * ROWS + column] + matrix[row * ROWS + column - 1]) / 2;
}

static void wait_for_the_others(void)
{
    HWTALLY_REGION("wait");
    pthread_barrier_wait(&barrier);
}

static void fill(size_t thread)
{
    HWTALLY_REGION("fill");
    for (size_t i = thread * ROWS / THREADS * ROWS; i < (thread + 1) * ROWS / THREADS * ROWS; i++)
        matrix[i] = (double)(i % 7 + 1);
    wait_for_the_others();
}

static void *work(void *number)
{
    size_t thread = *(const size_t *)number;
    char label[32];

    snprintf(label, sizeof label, "worker-thread#%zu", thread);
    hwtally_label_thread(label, NULL);
    fill(thread);
    for (int step = 0; step < STEPS; step++) {
        HWTALLY_REGION("blocks");
        relax_rows(thread * ROWS / THREADS, (thread + 1) * ROWS / THREADS, 1);
        wait_for_the_others();
    }
    for (int step = 0; step < STEPS; step++) {
        HWTALLY_REGION("in turn");
        relax_rows(thread, ROWS, THREADS);
        wait_for_the_others();
    }
    return NULL;
}

int main(void)
{
    pthread_t threads[THREADS];
    size_t numbers[THREADS];

    matrix = malloc(sizeof *matrix * ROWS * ROWS);
    if (!matrix || pthread_barrier_init(&barrier, NULL, THREADS) != 0)
        return 1;
    for (size_t i = 0; i < THREADS; i++) {
        numbers[i] = i;
        if (pthread_create(&threads[i], NULL, work, &numbers[i]) != 0)
            return 1;
    }
    for (size_t i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    printf("%g\n", matrix[ROWS * ROWS - 1]);
    free(matrix);
    return 0;
}
