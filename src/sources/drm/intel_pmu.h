/* intel_pmu.h: how busy an Intel GPU's engines are, from its PMU, which sees every program's work. */
#ifndef SOURCES_DRM_INTEL_PMU_H
#define SOURCES_DRM_INTEL_PMU_H

#include "sources/drm/activity.h"
#include "sources/drm/devices.h"
#include "sources/perf/group.h"

struct intel_pmu {
    bool is_xe; /* which has two events for each engine: its active ticks, and all ticks */
    uint32_t type;
    int cpu;
    struct intel_pmu_event {
        uint64_t config;
        unsigned engine_class;
        int fd;
    } events[GROUP_MOST_EVENTS];
    size_t count, open_count;
    struct group_values last;
};

/* Lists the events, and leaves none open. There are none if the GPU has no PMU that may be used. */
void intel_pmu_find(struct intel_pmu *pmu, const struct root *root, const struct drm_device *device, bool is_xe);
bool intel_pmu_open(struct intel_pmu *pmu);
/* The work since it was opened or last read, which was `seconds` ago. */
bool intel_pmu_read(struct intel_pmu *pmu, double seconds, struct drm_work *work);
void intel_pmu_close(struct intel_pmu *pmu);

#endif
