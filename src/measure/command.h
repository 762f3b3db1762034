/* command.h: starting a command in step with its counters, and collecting what the kernel accounts to it. */
#ifndef MEASURE_COMMAND_H
#define MEASURE_COMMAND_H

#include <sys/resource.h>

#include "model/source.h"

struct command_run {
    pid_t pid; /* 0 when there is none */
    int channel;
    bool wants_totals, adopts_orphans;
    int was_subreaper;
    pid_t strangers[32]; /* the children that we had before */
    size_t stranger_count;
    struct rusage before_exec;
    struct task_totals totals;
    int exit_status; /* as a shell gives it */
};

struct command_options {
    bool wants_totals;
    bool may_adopt;
    const struct rlimit *descriptors; /* the limit that the command is to have; or NULL for ours */
    char *const *environment;         /* likewise */
};

/* Forks a child that waits. Either command_release or command_abandon must follow. */
int command_prepare(struct command_run *command, char *const argv[], const struct command_options *options,
                    struct hwtally_error *error);
/* Lets it exec. If that fails, the child is gone. */
int command_release(struct command_run *command, const char *name, struct hwtally_error *error);
void command_abandon(struct command_run *command);

/* Does not block. Reaps the adopted orphans that have ended. */
bool command_has_ended(struct command_run *command);
/* After it has ended: fills `totals` and `exit_status`. */
void command_reap(struct command_run *command, const struct root *root);
/* Lets go of a command that may still be running. */
void command_forget(struct command_run *command);

#endif
