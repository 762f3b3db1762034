/* arm.h: an Arm PMU opens any event code, and counts 0 for one that it lacks or that a hypervisor hides. For the
 * architecture's common events it says which it has, and the kernel shows just those in sysfs. */
#ifndef SOURCES_PERF_ARM_H
#define SOURCES_PERF_ARM_H

#include "sources/perf/perf.h"

/* Unsupported if the counter is a common event that no core type has. Ok on other CPUs, and wherever in doubt. */
struct condition arm_event_condition(struct perf *perf, const struct metric *counter);

#endif
