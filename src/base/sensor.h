/* sensor.h: a file of /proc or /sys that is read again and again. It is opened at the first read and kept open; under a
 * root it is opened anew each time, since a tree that stands in changes by having its files replaced. */
#ifndef BASE_SENSOR_H
#define BASE_SENSOR_H

#include <stdint.h>

#include "base/root.h"

enum sensor_fault {
    SENSOR_OK,
    SENSOR_MISSING,    /* it has never been there */
    SENSOR_UNREADABLE, /* no permission */
    SENSOR_EMPTY,
    SENSOR_GARBLED,
    SENSOR_VANISHED, /* it was there, and is read again when it returns */
    SENSOR_FAILING,  /* `cause` says how */
};

/* For one thread at a time. A zeroed one may be closed, and no more. */
struct sensor {
    const char *path; /* with the root's prefix */
    const char *name; /* the same without it */
    struct root_watcher *watcher;
    enum sensor_fault fault; /* of the last read */
    int cause;               /* the errno behind that, or 0 */
    int fd;
    bool is_open;
    bool was_there; /* set it for a file that is known to have existed, and it is never called missing */
    struct {
        const char *reason;
        enum sensor_fault fault;
        int cause;
    } explained; /* the last fault that was put into words */
};

/* Opens nothing. The path is a format, and starts with a slash. Gives false when memory runs out. */
PRINTF_LIKE(4)
bool sensor_init(struct sensor *sensor, const struct root *root, struct arena *arena, const char *path, ...);
void sensor_close(struct sensor *sensor);

/* These allocate nothing. On failure they give 0 or false, and set `fault`. */

/* As much as fits, in one call of the kernel. Gives the length. */
size_t sensor_read_bytes(struct sensor *sensor, void *bytes, size_t size);
/* The same as a string, without white space at its end. */
size_t sensor_read_text(struct sensor *sensor, char *text, size_t size);
/* The same for a file of many records, such as /proc/cpuinfo, which the kernel hands out a page at a time. */
size_t sensor_read_long_text(struct sensor *sensor, char *text, size_t size);
/* The whole file must be one decimal number. */
bool sensor_read_u64(struct sensor *sensor, uint64_t *number);
bool sensor_read_i64(struct sensor *sensor, int64_t *number);

/* For a caller that cannot make sense of what it read. Gives false. */
bool sensor_reject(struct sensor *sensor);

#endif
