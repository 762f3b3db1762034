/* team COUNT: three threads run COUNT, twice and three times that many instructions, and take turns on the CPU.
 * A second thread starts them, since the kernel treats the children of a first thread more simply. */
#include <pthread.h>
#include <sched.h>

#include "known.h"

enum {
    STRETCHES = 20
};

static uint64_t count;

static void *work(void *size)
{
    for (int i = 0; i < STRETCHES; i++) {
        run_instructions(count / STRETCHES * *(const uint64_t *)size);
        sched_yield();
    }
    return NULL;
}

static void *lead(void *unused)
{
    static uint64_t sizes[] = {1, 2, 3};
    pthread_t threads[3];

    for (int i = 0; i < 3; i++) {
        run_instructions(count / STRETCHES); /* so that events which take turns have moved on */
        require(pthread_create(&threads[i], NULL, work, &sizes[i]) == 0, "pthread_create");
    }
    for (int i = 0; i < 3; i++)
        pthread_join(threads[i], NULL);
    return unused;
}

int main(int argc, char **argv)
{
    pthread_t leader;

    require(argc == 2, "usage: team COUNT");
    count = strtoull(argv[1], NULL, 10);
    require(pthread_create(&leader, NULL, lead, NULL) == 0, "pthread_create");
    run_instructions(count / 2);
    pthread_join(leader, NULL);
    return 0;
}
