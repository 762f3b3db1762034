#include "sources/perf/group.h"

#include <errno.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <unistd.h>

bool group_read(const struct group *group, struct group_values *values)
{
    enum {
        TRIES = 100
    };
    size_t size = offsetof(struct group_values, values) + group->events.count * sizeof values->values[0];

    if (!witness_holds(group->witness))
        return false;
    /* ECHILD means that a child is just now gaining or losing its copy of the group. */
    for (int attempt = 0; attempt < TRIES; attempt++) {
        ssize_t got = read(group->events.at[0].fd, values, size);
        if (got >= 0 || (errno != ECHILD && errno != EINTR))
            return got == (ssize_t)size;
        sched_yield();
    }
    return false;
}

void group_enable(const struct group *group, bool enable)
{
    ioctl(group->events.at[0].fd, enable ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);
}
