/* alias.h: substitutes for private names and identifiers. Each gets the same one wherever it occurs. */
#ifndef CLI_ALIAS_H
#define CLI_ALIAS_H

#include <stdio.h>

#include "base/map.h"

struct aliases {
    struct arena *arena;
    struct map numbers;
    bool is_out_of_memory;
};

/* Writes a cgroup's path or a mount point, with "groupN" for every name that is not the kernel's own. */
void alias_put_path(struct aliases *aliases, FILE *file, const char *path, size_t length);
/* Writes text with a number in place of each hardware address and UUID, which the kernel puts in devices' names. */
void alias_put_text(struct aliases *aliases, FILE *file, const char *text, size_t length);
/* Writes those of a list such as "rw,cpu,name=mine" that are cgroup controllers, and gives how many that was. */
size_t alias_put_controllers(FILE *file, const char *list, size_t length);

#endif
