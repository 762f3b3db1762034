/* drivers.h: starting and stopping the backends, without waking a GPU and without waiting for ever. */
#ifndef SOURCES_GPU_DRIVERS_H
#define SOURCES_GPU_DRIVERS_H

#include "sources/gpu/inventory.h"

/* Starts, all at once, those that would wake no GPU. */
void drivers_start(struct gpu_inventory *inventory);
/* Starts one that was put off, if its GPUs are awake now. It may hang: call it from a worker. */
void driver_start_if_due(struct gpu_driver *driver);
void driver_stop(struct gpu_driver *driver);

/* Whether it has started, or failed to. */
bool driver_has_settled(const struct gpu_driver *driver);
/* Ok if it has started. `cause` may be NULL. */
struct condition driver_condition(const struct gpu_driver *driver, const char **cause);
/* Whether it is the library for that GPU's kernel driver. */
bool driver_serves(const struct gpu_driver *driver, const struct bus_gpu *gpu);

#endif
