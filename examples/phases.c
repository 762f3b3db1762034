/* A program to measure. Each of four threads fills 64 MiB of fresh memory, computes on it, and waits for input a
 * hundred times. So expect about 65,536 page faults, 256 MiB at the peak, and at least 400 context switches. */
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <time.h>

enum {
    THREADS = 4,
    BYTES = 64 << 20,
    WORDS = BYTES / sizeof(uint64_t),
    ROUNDS = 4,
    WAITS = 100
};

static pthread_barrier_t all_filled;

static void *work(void *result)
{
    uint64_t *words = mmap(NULL, BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), sum = 0;

    if (words == MAP_FAILED) {
        perror("phases");
        exit(1);
    }
    madvise(words, BYTES, MADV_NOHUGEPAGE);
    for (size_t i = 0; i < WORDS; i++)
        words[i] = i;
    pthread_barrier_wait(&all_filled);

    for (int round = 0; round < ROUNDS; round++)
        for (size_t i = 0; i < WORDS; i++)
            sum = (sum ^ words[i]) * 0x100000001b3u;

    for (int i = 0; i < WAITS; i++)
        nanosleep(&(struct timespec){.tv_nsec = 1000000}, NULL);
    munmap(words, BYTES);
    *(uint64_t *)result = sum;
    return NULL;
}

int main(void)
{
    pthread_t threads[THREADS];
    uint64_t sums[THREADS];

    pthread_barrier_init(&all_filled, NULL, THREADS);
    for (int i = 0; i < THREADS; i++)
        if (pthread_create(&threads[i], NULL, work, &sums[i]) != 0)
            return 1;
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    printf("checksum %016llx\n", (unsigned long long)sums[0]);
    return 0;
}
