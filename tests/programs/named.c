/* named.c: regions and threads whose names, calls and page faults are known.
 *
 *     named tree          three threads, labelled worker-thread#0 to #2. Thread K, from 1, touches 100 pages in
 * `solve`, and K * 1000 in ten calls of `halo/x` inside it. It sleeps 0.2 s there if K is 2. named as NAME...    the
 * process and a thread take the first name, and the thread marks a region for each named many N        N regions, r0
 * and on named idle          a region in the main thread, while another does all the work
 */
#include <hwtally.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

static void touch(size_t pages)
{
    size_t page = (size_t)sysconf(_SC_PAGESIZE);
    volatile char *memory = mmap(NULL, pages * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    if (memory == MAP_FAILED)
        abort();
    madvise((void *)memory, pages * page, MADV_NOHUGEPAGE);
    for (size_t i = 0; i < pages; i++)
        memory[i * page] = 1;
    munmap((void *)memory, pages * page);
}

static void *solve(void *data)
{
    size_t number = *(size_t *)data;
    char label[32];

    snprintf(label, sizeof label, "worker-thread#%zu", number - 1);
    hwtally_label_thread(label, NULL);
    prctl(PR_SET_NAME, "solver");
    touch(1); /* its code's own faults come now */
    usleep(1);
    hwtally_region_begin("solve");
    touch(100);
    for (int i = 0; i < 10; i++) {
        hwtally_region_begin("halo/x");
        touch(100 * number);
        hwtally_region_end("halo/x");
    }
    if (number == 2)
        usleep(200000);
    hwtally_region_end("solve");
    return NULL;
}

static void *mark_each(void *data)
{
    for (char **name = data; *name; name++) {
        hwtally_region_begin(*name);
        touch(10);
        hwtally_region_end(*name);
    }
    return NULL;
}

static void *work(void *data)
{
    touch(20000);
    return data;
}

static void run_thread(void *(*function)(void *), void *data)
{
    pthread_t thread;

    if (pthread_create(&thread, NULL, function, data) || pthread_join(thread, NULL))
        abort();
}

int main(int argc, char **argv)
{
    char name[32];

    if (argc == 2 && strcmp(argv[1], "tree") == 0) {
        for (size_t number = 1; number <= 3; number++)
            run_thread(solve, &number);
    } else if (argc > 2 && strcmp(argv[1], "as") == 0) {
        prctl(PR_SET_NAME, argv[2]);
        run_thread(mark_each, argv + 2);
    } else if (argc == 3 && strcmp(argv[1], "many") == 0) {
        for (long i = 0, count = strtol(argv[2], NULL, 10); i < count; i++) {
            snprintf(name, sizeof name, "r%ld", i);
            hwtally_region_begin(name);
            hwtally_region_end(name);
        }
    } else if (argc == 2 && strcmp(argv[1], "idle") == 0) {
        hwtally_region_begin("loop");
        run_thread(work, NULL);
        hwtally_region_end("loop");
    } else {
        return 2;
    }
    return 0;
}
