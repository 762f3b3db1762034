/* reports.c: whether the kernel reports a thread's counts when it ends. Many since Linux 5.13 accept the request and
 * then say nothing, and distributions have mended that at different times, so it is tried. */
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "sources/perf/split.h"

#ifdef __GLIBC__ /* ThreadSanitizer takes a call by the usual name for a fork, and then sees none of this thread's     \
                    locks */
int clone_unseen(int (*run)(void *), void *stack, int flags, void *argument, ...) __asm__("__clone");
#else
#define clone_unseen clone
#endif

enum answer {
    NOT_KNOWN,
    REPORTS,
    IS_SILENT
};

__attribute__((no_sanitize("address", "thread"))) static int end_at_once(void *unused)
{
    (void)unused;
    return 0;
}

/* The task shares our memory, so it costs the same in a large program, and its end sends no signal. */
static bool run_a_task(void)
{
    enum {
        STACK_BYTES = 64 << 10
    };
    char *stack = malloc(STACK_BYTES);
    sigset_t all, before;

    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    pid_t task =
        stack ? clone_unseen(end_at_once, stack + STACK_BYTES, CLONE_VM | CLONE_VFORK | CLONE_FILES, NULL) : -1;
    bool has_ended = task > 0 && waitpid(task, NULL, (int)__WCLONE) == task;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    free(stack);
    return has_ended;
}

static enum answer try_it(int cpu)
{
    struct perf_event_attr attr = event_dummy_attr();
    enum answer answer = NOT_KNOWN;
    struct ring ring;

    /* Without an anchor the task could end with our own event, which is never reported. */
    int anchor = event_open(&attr, 0, -1, -1);
    attr.inherit = attr.inherit_stat = 1;
    int fd = anchor < 0 ? -1 : event_open(&attr, 0, cpu, -1);
    if (fd >= 0 && ring_map(&ring, fd, 1, true)) {
        if (run_a_task())
            answer = ring_head(&ring) ? REPORTS : IS_SILENT;
        ring_unmap(&ring);
    }
    if (fd >= 0)
        close(fd);
    if (anchor >= 0)
        close(anchor);
    return answer;
}

bool kernel_reports_ends(int cpu)
{
    static _Atomic enum answer answer;

    if (answer == NOT_KNOWN)
        answer = try_it(cpu);
    return answer != IS_SILENT;
}
