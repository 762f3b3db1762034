/* task.h: what /proc says about a process or a thread. */
#ifndef BASE_TASK_H
#define BASE_TASK_H

#include <sys/types.h>

#include "base/root.h"

/* False too for a process that has ended and not yet been waited for. */
bool task_is_alive(const struct root *root, pid_t task);
bool task_ignores_signal(const struct root *root, pid_t task, int number);
/* The calling thread's. Gives false if the kernel does not say, or if there are more than `room`. */
bool task_list_own_children(pid_t *children, size_t room, size_t *count);
/* The scheduler's own count, for that one thread. */
bool task_read_migrations(const struct root *root, pid_t task, uint64_t *migrations);

#endif
