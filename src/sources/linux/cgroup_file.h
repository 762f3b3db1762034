/* cgroup_file.h: the files of a cgroup, each read once for all the values that it holds. */
#ifndef SOURCES_LINUX_CGROUP_FILE_H
#define SOURCES_LINUX_CGROUP_FILE_H

#include "sources/linux/reader.h"

struct cgroup_file {
    struct sensor *sensor;
    struct cgroup_file *next;
    uint64_t read_ns;
    char text[4096];
};

/* A number in a file: the whole of it, or the line that starts with `key`. */
struct cgroup_field {
    struct condition absent; /* not ok if there is no such number */
    struct cgroup_file *file;
    const char *key;
};

/* Finds the file in the list, or adds and reads it. NULL when memory runs out. */
struct cgroup_file *cgroup_file_get(struct reader *reader, struct cgroup_file **files, const char *folder,
                                    const char *name);
void cgroup_files_read(struct cgroup_file *files);

/* Gives false when memory runs out. */
bool cgroup_field_open(struct reader *reader, struct cgroup_file **files, const char *folder, const char *name,
                       const char *key, struct cgroup_field *field);
/* Its `count`, as of when the files were last read. */
struct reading cgroup_field_scan(const struct reader *reader, const struct cgroup_field *field);

#endif
