#include "support/work.h"

#include <grp.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "support/support.h"

void *work_map(size_t pages)
{
    size_t size = pages * (size_t)getpagesize();
    void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    require(memory != MAP_FAILED);
    madvise(memory, size, MADV_NOHUGEPAGE);
    return memory;
}

__attribute__((no_sanitize("address"))) void work_touch(size_t pages)
{
    size_t page = (size_t)getpagesize(), size = (pages + 1) * page;
    volatile char *memory = work_map(pages + 1);

    for (size_t i = 0; i < pages; i++)
        memory[i * page] = 1;
    munmap((void *)memory, size);
}

long work_switches(void)
{
    struct rusage usage;

    getrusage(RUSAGE_THREAD, &usage);
    return usage.ru_nvcsw + usage.ru_nivcsw;
}

void work_sleep(unsigned times)
{
    /* A sleep whose time has passed before the thread gets to block is no switch. */
    for (long until = work_switches() + times; work_switches() < until;)
        nanosleep(&(struct timespec){.tv_nsec = 50000}, NULL);
}

static cpu_set_t allowed;

bool work_hop(unsigned times)
{
    cpu_set_t one;

    if (!CPU_COUNT(&allowed))
        require(sched_getaffinity(0, sizeof allowed, &allowed) == 0);
    for (size_t cpu = (size_t)sched_getcpu(); CPU_COUNT(&allowed) > 1 && times > 0; times--) {
        do
            cpu = (cpu + 1) % CPU_SETSIZE;
        while (!CPU_ISSET(cpu, &allowed));
        CPU_ZERO(&one);
        CPU_SET(cpu, &one);
        require(sched_setaffinity(0, sizeof one, &one) == 0);
    }
    return CPU_COUNT(&allowed) > 1;
}

void work_unbind(void)
{
    require(sched_setaffinity(0, sizeof allowed, &allowed) == 0);
}

void work_spin(double seconds)
{
    uint64_t until = clock_read_ns(CLOCK_THREAD_CPUTIME_ID) + (uint64_t)(seconds * 1e9);

    while (clock_read_ns(CLOCK_THREAD_CPUTIME_ID) < until)
        continue;
}

void become_ordinary_user(void)
{
    enum {
        NOBODY = 65534
    };

    if (geteuid() == 0)
        require(setgroups(0, NULL) == 0 && setgid(NOBODY) == 0 && setuid(NOBODY) == 0 &&
                prctl(PR_SET_DUMPABLE, 1UL) == 0);
}

void run_in_child(void (*body)(void *), void *data)
{
    int status;

    fflush(NULL);
    pid_t child = fork();
    if (child == 0) {
        setenv("CMOCKA_TEST_ABORT", "1", 1); /* a failure must end the child, not go on to the next test in it */
        signal(SIGABRT, SIG_DFL);
        signal(SIGSEGV, SIG_DFL);
        body(data);
        _exit(0);
    }
    require(waitpid(child, &status, 0) == child);
    assert_int_equal(status, 0);
}
