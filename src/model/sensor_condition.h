/* sensor_condition.h: what went wrong with a sensor, as a status and a reason. */
#ifndef MODEL_SENSOR_CONDITION_H
#define MODEL_SENSOR_CONDITION_H

#include "base/sensor.h"
#include "model/host.h"

/* Of the last read: ok, `unsupported` if the file is missing, `denied` without permission, and else `failed`. The
 * reason names the file. While the fault stays the same this neither locks nor allocates. */
struct condition sensor_condition(struct host *host, struct sensor *sensor);

#endif
