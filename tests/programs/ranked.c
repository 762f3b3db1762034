/* ranked A B MS [NAME]: in the region "solve" it stores A times to the word at 0x50000000, and in "solve/inner" B times
 * to the next, and then sleeps for MS. A second thread stores A times in "helper". NAME is one more region. */
#include <hwtally.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

static volatile long *words;

static void store(size_t word, const char *times)
{
    for (long left = strtol(times, NULL, 10); left > 0; left--)
        words[word] = left;
}

static void *help(void *times)
{
    HWTALLY_REGION("helper");
    store(0, times);
    return NULL;
}

int main(int argc, char **argv)
{
    pthread_t helper;

    /* NOLINTNEXTLINE(performance-no-int-to-ptr): tests name it in breakpoints */
    words = mmap((void *)0x50000000, 2 * sizeof *words, PROT_READ | PROT_WRITE,
                 MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED | MAP_POPULATE, -1, 0);
    if (argc < 4 || words == MAP_FAILED || pthread_create(&helper, NULL, help, argv[1]) || pthread_join(helper, NULL))
        return 99;
    if (argc > 4) {
        HWTALLY_REGION(argv[4]);
    }
    HWTALLY_REGION("solve");
    store(0, argv[1]);
    HWTALLY_REGION("inner");
    store(1, argv[2]);
    return usleep(1000 * (useconds_t)strtoul(argv[3], NULL, 10));
}
