#include "base/sensor.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "base/text.h"

enum {
    NUMBER_SIZE = 64
};

bool sensor_init(struct sensor *sensor, const struct root *root, struct arena *arena, const char *path, ...)
{
    va_list arguments;

    va_start(arguments, path);
    *sensor = (struct sensor){.name = arena_vformat(arena, path, arguments), .watcher = root->watcher};
    va_end(arguments);
    sensor->path =
        sensor->name && *root->prefix ? arena_format(arena, "%s%s", root->prefix, sensor->name) : sensor->name;
    return sensor->path != NULL;
}

void sensor_close(struct sensor *sensor)
{
    if (sensor->is_open)
        close(sensor->fd);
    sensor->is_open = false;
}

static bool set_fault(struct sensor *sensor, enum sensor_fault fault, int cause)
{
    sensor->fault = fault;
    sensor->cause = cause;
    return fault == SENSOR_OK;
}

bool sensor_reject(struct sensor *sensor)
{
    return set_fault(sensor, SENSOR_GARBLED, 0);
}

/* The files of a device that was removed give ENODEV, and those of a process that ended ESRCH. */
static bool means_gone(int cause)
{
    return cause == ENOENT || cause == ENOTDIR || cause == ENODEV || cause == ESRCH;
}

static bool fail(struct sensor *sensor, int cause)
{
    if (means_gone(cause)) {
        sensor_close(sensor);
        return set_fault(sensor, sensor->was_there ? SENSOR_VANISHED : SENSOR_MISSING, cause);
    }
    /* From a read, EPERM is a driver's way to say "not now". */
    bool is_denied = cause == EACCES || (cause == EPERM && !sensor->is_open);
    sensor->was_there = true;
    return set_fault(sensor, is_denied ? SENSOR_UNREADABLE : SENSOR_FAILING, cause);
}

static bool open_file(struct sensor *sensor)
{
    if (sensor->watcher)
        sensor->watcher->note(sensor->watcher, ROOT_READ, sensor->name);
    /* Without O_NONBLOCK, a FIFO would wait for a writer. */
    sensor->fd = open(sensor->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    if (sensor->fd < 0)
        return fail(sensor, errno);
    sensor->is_open = sensor->was_there = true;
    return true;
}

static size_t read_open_file(struct sensor *sensor, char *bytes, size_t size, bool to_the_end)
{
    size_t used = 0;
    ssize_t got;

    do {
        got = pread(sensor->fd, bytes + used, size - used, (off_t)used);
        used += got > 0 ? (size_t)got : 0;
    } while (got < 0 ? errno == EINTR : got > 0 && to_the_end && used < size);
    if (got < 0)
        return fail(sensor, errno);
    set_fault(sensor, used ? SENSOR_OK : SENSOR_EMPTY, 0);
    return used;
}

static size_t read_file(struct sensor *sensor, char *bytes, size_t size, bool to_the_end)
{
    size_t length = sensor->is_open ? read_open_file(sensor, bytes, size, to_the_end) : 0;

    /* Also if it has just vanished: another may have taken its place. */
    if (!sensor->is_open && open_file(sensor))
        length = read_open_file(sensor, bytes, size, to_the_end);
    if (sensor->path != sensor->name)
        sensor_close(sensor);
    return length;
}

size_t sensor_read_bytes(struct sensor *sensor, void *bytes, size_t size)
{
    return read_file(sensor, bytes, size, false);
}

static size_t read_text(struct sensor *sensor, char *text, size_t size, bool to_the_end)
{
    size_t length = read_file(sensor, text, size - 1, to_the_end);

    while (length && is_space(text[length - 1]))
        length--;
    text[length] = '\0';
    if (!length && sensor->fault == SENSOR_OK)
        set_fault(sensor, SENSOR_EMPTY, 0);
    return length;
}

size_t sensor_read_text(struct sensor *sensor, char *text, size_t size)
{
    return read_text(sensor, text, size, false);
}

size_t sensor_read_long_text(struct sensor *sensor, char *text, size_t size)
{
    return read_text(sensor, text, size, true);
}

static bool read_number(struct sensor *sensor, uint64_t *magnitude, bool *is_negative)
{
    char text[NUMBER_SIZE];
    size_t length = sensor_read_text(sensor, text, sizeof text), at = 0;

    if (!length)
        return false;
    while (is_space(text[at]))
        at++;
    *is_negative = text[at] == '-';
    at += *is_negative;
    *magnitude = 0;
    do {
        if (!is_digit(text[at]) || __builtin_mul_overflow(*magnitude, 10, magnitude) ||
            __builtin_add_overflow(*magnitude, text[at] - '0', magnitude))
            return sensor_reject(sensor);
    } while (++at < length);
    return true;
}

bool sensor_read_u64(struct sensor *sensor, uint64_t *number)
{
    uint64_t magnitude;
    bool is_negative;

    if (!read_number(sensor, &magnitude, &is_negative))
        return false;
    if (is_negative)
        return sensor_reject(sensor);
    *number = magnitude;
    return true;
}

bool sensor_read_i64(struct sensor *sensor, int64_t *number)
{
    uint64_t magnitude;
    bool is_negative;

    if (!read_number(sensor, &magnitude, &is_negative))
        return false;
    if (magnitude > INT64_MAX)
        return sensor_reject(sensor);
    *number = is_negative ? -(int64_t)magnitude : (int64_t)magnitude;
    return true;
}
