/* child.h: what a launched command does between fork and exec. */
#ifndef MEASURE_CHILD_H
#define MEASURE_CHILD_H

#include <signal.h>
#include <stdbool.h>
#include <sys/resource.h>

/* The child waits for one byte on `channel`. It then sends a struct rusage before each attempt to exec, if `path` is
 * set, and an int with the errno if they all fail. A successful exec closes the channel. */
struct child {
    int channel, parents_end;
    char *const *argv, *const *environment;
    const char *path; /* of the program, as child_find_program gives it; NULL if the accounts are not wanted */
    const struct rlimit *descriptors;
    sigset_t mask;
    bool has_handler[NSIG];
};

/* Where exec will most likely find `name`; "" if nowhere. */
void child_find_program(const char *name, char *path, size_t size);

/* Call it in the parent, with every signal blocked. */
void child_note_handlers(struct child *child);

/* Call it in the child, with every signal blocked. */
_Noreturn void child_become_command(const struct child *child);

#endif
