/* snapshot.h: a copy of whatever is read through a root, with the folders and links that lead to it. */
#ifndef CLI_SNAPSHOT_H
#define CLI_SNAPSHOT_H

#include <pthread.h>

#include "base/map.h"
#include "base/root.h"
#include "cli/tar.h"

struct snapshot_entry {
    const char *path; /* starts with a slash, and leads through no link */
    enum tar_type type;
    const char *bytes; /* a link's target or a file's content, and a NUL; NULL if only the name was looked at */
    size_t length;
    int cause; /* the errno of the read, or 0 */
};

struct snapshot {
    struct root_watcher watcher;
    const char *prefix; /* the root's, as an absolute path without links; "" for the real one */

    pthread_mutex_t lock;
    struct arena arena;
    struct map by_path;
    LIST_OF(struct snapshot_entry *) entries; /* a folder comes before what it holds */
    bool is_finished, is_out_of_memory;
};

/* The snapshot must last as long as the process, since a thread that hangs in a driver may come back to it. */
int snapshot_start(struct snapshot *snapshot, struct root *root, struct hwtally_error *error);
/* From now on the entries stay as they are. */
int snapshot_finish(struct snapshot *snapshot, struct hwtally_error *error);

#endif
