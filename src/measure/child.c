#include "measure/child.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

/* The kernel counts the child's memory before exec into the command's peak. We report how much that is, with a margin
 * for what is touched after the report. Each function of the C library would map 64 KiB more of it, so to keep both
 * small the child calls the kernel directly. */
enum {
    MARGIN_KIB = 128,
    MARGIN_OF_EXECVP_KIB = 1024
};

void child_find_program(const char *name, char *path, size_t size)
{
    const char *folders = getenv("PATH");

    snprintf(path, size, "%s", name);
    if (strchr(name, '/'))
        return;
    for (const char *at = folders; at; at = at[strcspn(at, ":")] ? at + strcspn(at, ":") + 1 : NULL) {
        int length = (int)strcspn(at, ":");
        if ((size_t)snprintf(path, size, "%.*s%s%s", length, at, length ? "/" : "", name) < size &&
            access(path, X_OK) == 0)
            return;
    }
    path[0] = '\0';
}

static void report_usage(int channel, long margin_kib)
{
    struct rusage usage = {0};

    syscall(SYS_getrusage, RUSAGE_SELF, &usage);
    /* The kernel adds up resident pages in batches for each CPU, so more may be on their way than were touched since.
     */
    usage.ru_maxrss += margin_kib + usage.ru_maxrss / 4;
    syscall(SYS_sendto, channel, &usage, sizeof usage, MSG_NOSIGNAL, NULL, 0);
}

void child_note_handlers(struct child *child)
{
    struct sigaction action;

    for (int number = 1; number < NSIG; number++)
        child->has_handler[number] =
            sigaction(number, NULL, &action) == 0 && action.sa_handler != SIG_IGN && action.sa_handler != SIG_DFL;
}

/* The parent may have threads, so nothing here may allocate or lock. */
void child_become_command(const struct child *child)
{
    const size_t signal_set_size = (NSIG - 1) / 8;
    const unsigned long default_action[8] = {0}; /* in whichever layout the kernel has */
    char go;

    syscall(SYS_close, child->parents_end);
    /* A signal that arrives before exec must do what it would do after it, not run the parent's handler. */
    for (int number = 1; number < NSIG; number++)
        if (child->has_handler[number])
            syscall(SYS_rt_sigaction, number, default_action, NULL, signal_set_size);
    if (child->descriptors)
        setrlimit(RLIMIT_NOFILE, child->descriptors);
    if (syscall(SYS_read, child->channel, &go, 1) != 1)
        _exit(125);
    syscall(SYS_rt_sigprocmask, SIG_SETMASK, &child->mask, NULL, signal_set_size);
    if (child->path) {
        report_usage(child->channel, MARGIN_KIB);
        syscall(SYS_execve, child->path, child->argv, child->environment);
        report_usage(child->channel, MARGIN_OF_EXECVP_KIB);
    }
    execvpe(child->argv[0], child->argv,
            child->environment); /* it also knows scripts without #!, and which error to give */
    int cause = errno;
    send(child->channel, &cause, sizeof cause, MSG_NOSIGNAL);
    _exit(127);
}
