#include "child.h"

#include <grp.h>
#include <linux/perf_event.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    NOBODY = 65534
};

void child_become_ordinary_user(void)
{
    if (geteuid() == 0 && (setgroups(0, NULL) || setgid(NOBODY) || setuid(NOBODY) || prctl(PR_SET_DUMPABLE, 1UL))) {
        perror("cannot become an ordinary user");
        _exit(1);
    }
}

double child_measure(double (*measure)(void), bool as_ordinary_user)
{
    int channel[2];
    double figure;

    pid_t child = pipe(channel) == 0 ? fork() : -1;
    if (child == 0) {
        if (as_ordinary_user)
            child_become_ordinary_user();
        figure = measure();
        _exit(write(channel[1], &figure, sizeof figure) != sizeof figure);
    }
    if (child < 0 || close(channel[1]) || read(channel[0], &figure, sizeof figure) != sizeof figure) {
        fputs("a case of the benchmark failed\n", stderr);
        exit(2);
    }
    close(channel[0]);
    waitpid(child, NULL, 0);
    return figure;
}

void child_warm_kernel(void)
{
    struct perf_event_attr attr = {
        .size = sizeof attr, .type = PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_DUMMY, .exclude_kernel = 1};

    if (syscall(SYS_perf_event_open, &attr, 0, -1, -1, PERF_FLAG_FD_CLOEXEC) < 0) {
        perror("the benchmarks need perf events; see `hwtally doctor`");
        exit(2);
    }
}
