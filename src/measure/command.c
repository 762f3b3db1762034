#include "measure/command.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/environment.h"
#include "base/task.h"
#include "measure/child.h"

static ssize_t receive(int channel, void *message, size_t size)
{
    ssize_t got;

    do
        got = recv(channel, message, size, 0);
    while (got < 0 && errno == EINTR);
    return got;
}

static bool has_children(void)
{
    siginfo_t info;

    return waitid(P_ALL, 0, &info, WEXITED | WNOHANG | WNOWAIT) == 0;
}

/* A shell leaves us children of its own for `2> >(tee log)`. Gives false if they cannot all be known. */
static bool note_strangers(struct command_run *command)
{
    return !has_children() ||
           task_list_own_children(command->strangers, COUNT_OF(command->strangers), &command->stranger_count);
}

static bool is_stranger(const struct command_run *command, pid_t pid)
{
    for (size_t i = 0; i < command->stranger_count; i++)
        if (command->strangers[i] == pid)
            return true;
    return false;
}

static bool has_living_orphans(const struct command_run *command)
{
    pid_t children[COUNT_OF(command->strangers)];
    size_t count = 0;

    if (has_children() && !task_list_own_children(children, COUNT_OF(children), &count))
        return true;
    while (count && is_stranger(command, children[count - 1]))
        count--;
    return count > 0;
}

static int fail_to_start(int cause, struct hwtally_error *error)
{
    if (is_out_of_descriptors(cause))
        return error_no_descriptors(error, 16);
    return FAIL(error, HWTALLY_ERROR_SYSTEM, "Check the limits on processes and memory with `ulimit -a`.",
                "cannot start a process: %s", strerror(cause));
}

int command_prepare(struct command_run *command, char *const argv[], const struct command_options *options,
                    struct hwtally_error *error)
{
    char path[PATH_MAX];
    sigset_t all;
    int ends[2];

    *command = (struct command_run){.wants_totals = options->wants_totals};
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
        return fail_to_start(errno, error);
    /* Orphans come to us, so that their accounts are not lost. */
    command->adopts_orphans = options->wants_totals && options->may_adopt && note_strangers(command) &&
                              prctl(PR_GET_CHILD_SUBREAPER, &command->was_subreaper) == 0 &&
                              prctl(PR_SET_CHILD_SUBREAPER, 1UL) == 0;
    struct child child = {.channel = ends[1],
                          .parents_end = ends[0],
                          .argv = argv,
                          .environment = options->environment ? options->environment : environment_for_commands(),
                          .path = options->wants_totals ? path : NULL,
                          .descriptors = options->descriptors};
    if (child.path)
        child_find_program(argv[0], path, sizeof path);
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &child.mask);
    child_note_handlers(&child);
    pid_t pid = fork();
    int cause = errno;
    if (pid == 0)
        child_become_command(&child);
    pthread_sigmask(SIG_SETMASK, &child.mask, NULL);
    close(ends[1]);
    if (pid < 0) {
        close(ends[0]);
        command_forget(command);
        return fail_to_start(cause, error);
    }
    command->pid = pid;
    command->channel = ends[0];
    return 0;
}

static pid_t wait_for(pid_t pid, int *status, int flags, struct rusage *usage)
{
    pid_t ended;

    do
        ended = wait4(pid, status, flags, usage);
    while (ended < 0 && errno == EINTR);
    return ended;
}

void command_forget(struct command_run *command)
{
    if (command->adopts_orphans)
        prctl(PR_SET_CHILD_SUBREAPER, (unsigned long)command->was_subreaper);
    command->adopts_orphans = false;
    command->pid = 0;
}

void command_abandon(struct command_run *command)
{
    shutdown(command->channel, SHUT_RDWR);
    close(command->channel);
    wait_for(command->pid, NULL, 0, NULL);
    command_forget(command);
}

int command_release(struct command_run *command, const char *name, struct hwtally_error *error)
{
    union {
        struct rusage usage;
        int cause;
    } message;
    ssize_t size;

    send(command->channel, "", 1, MSG_NOSIGNAL);
    while ((size = receive(command->channel, &message, sizeof message)) == sizeof message.usage)
        command->before_exec = message.usage;
    if (size != sizeof message.cause) {
        close(command->channel);
        return 0;
    }
    int cause = message.cause;
    command_abandon(command);
    if (cause == ENOENT || cause == ENOTDIR)
        return FAIL(error, HWTALLY_ERROR_NO_COMMAND,
                    strchr(name, '/') ? "Check its path; for a script, also that of its interpreter."
                                      : "Check its spelling and PATH. A program in this folder needs ./ before it.",
                    "cannot run '%.300s': there is no such command", name);
    return FAIL(error, HWTALLY_ERROR_CANNOT_RUN, "Check that it is a program, and that you may run it (chmod +x).",
                "cannot run '%.300s': %s", name, strerror(cause));
}

static uint64_t growth(long before, long after)
{
    return after > before ? (uint64_t)(after - before) : 0;
}

static uint64_t time_growth_ns(struct timeval before, struct timeval after)
{
    return timercmp(&after, &before, >)
               ? (uint64_t)((after.tv_sec - before.tv_sec) * INT64_C(1000000) + after.tv_usec - before.tv_usec) * 1000
               : 0;
}

static void add_usage(struct command_run *command, const struct rusage *before, const struct rusage *after)
{
    struct task_totals *totals = &command->totals;
    uint64_t peak = (uint64_t)after->ru_maxrss * 1024;

    struct timeval used_before, used_after;
    timeradd(&before->ru_utime, &before->ru_stime, &used_before);
    timeradd(&after->ru_utime, &after->ru_stime, &used_after);
    totals->cpu_ns += time_growth_ns(used_before, used_after);
    totals->user_ns += time_growth_ns(before->ru_utime, after->ru_utime);
    totals->minor_faults += growth(before->ru_minflt, after->ru_minflt);
    totals->major_faults += growth(before->ru_majflt, after->ru_majflt);
    totals->switches += growth(before->ru_nvcsw + before->ru_nivcsw, after->ru_nvcsw + after->ru_nivcsw);
    if (after->ru_maxrss > before->ru_maxrss && peak > totals->peak_rss_bytes)
        totals->peak_rss_bytes = peak;
}

static bool reap_orphan(struct command_run *command, pid_t pid)
{
    struct rusage usage;

    pid = wait_for(pid, NULL, WNOHANG, &usage);
    if (pid > 0 && !is_stranger(command, pid))
        add_usage(command, &(struct rusage){0}, &usage);
    return pid > 0;
}

bool command_has_ended(struct command_run *command)
{
    for (;;) {
        siginfo_t info = {0};
        if (waitid(command->adopts_orphans ? P_ALL : P_PID, (id_t)command->pid, &info, WEXITED | WNOHANG | WNOWAIT) !=
            0)
            return errno == ECHILD;
        if (info.si_pid == command->pid || !info.si_pid || !reap_orphan(command, info.si_pid))
            return info.si_pid == command->pid;
    }
}

void command_reap(struct command_run *command, const struct root *root)
{
    struct task_totals *totals = &command->totals;
    struct rusage usage;
    int status;

    totals->known = true;
    bool discards_children = command->wants_totals && task_ignores_signal(root, command->pid, SIGCHLD);
    totals->has_migrations =
        command->wants_totals && task_read_migrations(root, command->pid, &totals->first_thread_migrations);
    if (wait_for(command->pid, &status, 0, &usage) < 0) {
        command->exit_status = -1;
        totals->coverage = (struct condition){HWTALLY_STATUS_NOT_COUNTED,
                                              "something else reaped the command; do not ignore or handle SIGCHLD"};
        command_forget(command);
        return;
    }
    command->exit_status = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
    add_usage(command, &command->before_exec, &usage);
    while (command->adopts_orphans && reap_orphan(command, -1))
        continue;
    if (discards_children)
        totals->coverage = (struct condition){
            HWTALLY_STATUS_PARTIAL, "the command ignores SIGCHLD, so the kernel keeps no accounts of its children; "
                                    "measure one of them by itself"};
    else if (!command->adopts_orphans)
        totals->coverage = (struct condition){
            HWTALLY_STATUS_PARTIAL, "descendants that the command did not wait for are left out; run hwtally from a "
                                    "process that has no other children, and in the library use HWTALLY_DEDICATED"};
    else if (has_living_orphans(command))
        totals->coverage = (struct condition){
            HWTALLY_STATUS_PARTIAL, "processes that outlive the command are left out; have the command wait for them"};
    command_forget(command);
}
