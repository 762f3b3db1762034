/* census.h: every process in /proc, and what it has used since the last look. */
#ifndef CLI_TOP_CENSUS_H
#define CLI_TOP_CENSUS_H

#include <sys/types.h>

#include "base/map.h"
#include "base/root.h"
#include "cli/top/figure.h"

struct local_process {
    pid_t pid;
    const char *name;
    const char *user; /* NULL if it is not known */
    uint64_t started, ticks;
    struct figure cpu; /* percent of one CPU */
    struct figure resident;
};

struct process_census {
    const struct root *root;
    struct arena arena;                      /* of the latest look */
    LIST_OF(struct local_process) processes; /* by pid */
    struct condition condition;              /* partial if some are hidden; without a number if none can be listed */
    uint64_t taken_ns;
    struct arena users_arena;
    struct map users; /* names, by the digits of their uid */
};

void process_census_take(struct process_census *census);
/* NULL if there is none. */
const struct local_process *process_census_find(const struct process_census *census, pid_t pid);
void process_census_free(struct process_census *census);

#endif
