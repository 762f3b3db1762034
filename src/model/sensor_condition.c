#include "model/sensor_condition.h"

#include <errno.h>
#include <string.h>

static struct condition explain(struct host *host, enum hwtally_status status, const struct sensor *sensor)
{
    const char *name = sensor->name;

    if (sensor->cause == EMFILE)
        return host_condition(host, status, "no file descriptor was left for %s; raise `ulimit -n`", name);
    switch (sensor->fault) {
    case SENSOR_MISSING:
        return host_condition(host, status, "%s is missing; it needs a device, driver or kernel that has it", name);
    case SENSOR_UNREADABLE:
        return host_condition(host, status, "no permission to read %s; have it made readable, or run as root", name);
    case SENSOR_EMPTY:
        return host_condition(host, status, "%s is empty; see dmesg for a fault of its driver", name);
    case SENSOR_GARBLED:
        return host_condition(host, status, "%s is garbled; report what it holds, with the kernel's version", name);
    case SENSOR_VANISHED:
        return host_condition(host, status, "%s has vanished; it is read again if it returns", name);
    default:
        return host_condition(host, status, "reading %s failed (%s); see dmesg for a fault of its driver", name,
                              strerror(sensor->cause));
    }
}

struct condition sensor_condition(struct host *host, struct sensor *sensor)
{
    if (sensor->fault == SENSOR_OK)
        return (struct condition){0};
    enum hwtally_status status = sensor->fault == SENSOR_MISSING      ? HWTALLY_STATUS_UNSUPPORTED
                                 : sensor->fault == SENSOR_UNREADABLE ? HWTALLY_STATUS_DENIED
                                                                      : HWTALLY_STATUS_FAILED;
    if (sensor->explained.fault != sensor->fault || sensor->explained.cause != sensor->cause) {
        sensor->explained.reason = explain(host, status, sensor).reason;
        sensor->explained.fault = sensor->fault;
        sensor->explained.cause = sensor->cause;
    }
    return (struct condition){status, sensor->explained.reason};
}
