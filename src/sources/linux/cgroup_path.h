/* cgroup_path.h: where the target's cgroup is, for one controller. */
#ifndef SOURCES_LINUX_CGROUP_PATH_H
#define SOURCES_LINUX_CGROUP_PATH_H

#include "sources/linux/reader.h"

struct cgroup_path {
    struct condition absent; /* not ok if it was not found */
    bool is_v1;
    struct string_list folders; /* its own, and then each above it as far as the mount shows them */
};

/* Takes the controller's v1 hierarchy if it has one, and else v2's. Gives false when memory runs out. */
bool cgroup_path_find(struct reader *reader, const char *controller, struct cgroup_path *path);

#endif
