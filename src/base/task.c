#include "base/task.h"

#include <stdlib.h>

#include "base/text.h"

bool task_is_alive(const struct root *root, pid_t task)
{
    char status[4096];
    uint64_t threads = 0;

    if (!root_read(root, status, sizeof status, "/proc/%d/status", (int)task))
        return false;
    /* A process whose first thread has left looks like a zombie too, but has other threads. */
    return !strstr(status, "\nState:\tZ") || (text_field_u64(status, "Threads", &threads) && threads > 1);
}

bool task_ignores_signal(const struct root *root, pid_t task, int number)
{
    char status[4096];
    const char *line =
        root_read(root, status, sizeof status, "/proc/%d/status", (int)task) ? strstr(status, "\nSigIgn:") : NULL;

    return line && strtoull(line + strlen("\nSigIgn:"), NULL, 16) >> (number - 1) & 1;
}

bool task_list_own_children(pid_t *children, size_t room, size_t *count)
{
    char text[1024], *at = text;

    if (!root_read(&(struct root){""}, text, sizeof text, "/proc/thread-self/children"))
        return false;
    for (*count = 0; is_digit(*at) && *count < room; at += *at == ' ')
        children[(*count)++] = (pid_t)strtol(at, &at, 10);
    return !*at;
}

bool task_read_migrations(const struct root *root, pid_t task, uint64_t *migrations)
{
    char text[1024];

    return root_read(root, text, sizeof text, "/proc/%d/sched", (int)task) &&
           text_field_u64(text, "se.nr_migrations", migrations);
}
