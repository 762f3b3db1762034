/* gpu_metrics.h: amdgpu's binary table of that name. */
#ifndef SOURCES_DRM_GPU_METRICS_H
#define SOURCES_DRM_GPU_METRICS_H

#include "sources/drm/answers.h"

enum gpu_metrics_verdict {
    GPU_METRICS_READ,
    GPU_METRICS_GARBLED,
    GPU_METRICS_UNKNOWN_REVISION /* its two numbers are the table's third and fourth bytes */
};

/* The quantities that a table of some revision can give. */
uint64_t gpu_metrics_quantities(void);
/* `chip` is the PCI device id, for what the revision does not settle. */
enum gpu_metrics_verdict gpu_metrics_decode(const uint8_t *table, size_t length, uint16_t chip, uint64_t now_ns,
                                            struct drm_question *question);

#endif
