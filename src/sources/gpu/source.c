/* source.c: the source `gpu`, which reads each GPU in the best way there is, and the three that use one way only. */
#include <stdlib.h>

#include "base/text.h"
#include "sources/gpu/metrics.h"
#include "sources/gpu/pass.h"
#include "sources/gpu/trial.h"
#include "sources/gpu/view.h"
#include "sources/sources.h"

static void *create(struct host *host, const struct source *source, unsigned backends)
{
    struct gpu_view view = {.host = host, .name = source->name, .backends = backends};

    return arena_copy(&host->arena, &view, 1, sizeof view);
}

static void *create_gpu(struct host *host)
{
    return create(host, &gpu_source, EVERY_BACKEND);
}

static void *create_drm(struct host *host)
{
    return create(host, &drm_source, BACKEND_BIT(BACKEND_DRM));
}

static void *create_nvml(struct host *host)
{
    return create(host, &nvml_source, BACKEND_BIT(BACKEND_NVML));
}

static void *create_level_zero(struct host *host)
{
    return create(host, &level_zero_source, BACKEND_BIT(BACKEND_LEVEL_ZERO));
}

static void destroy(void *view)
{
    inventory_close(((struct gpu_view *)view)->host);
}

static const struct device *device_at(void *view, size_t index)
{
    struct host *host = ((struct gpu_view *)view)->host;
    const struct gpu_inventory *inventory = host->chip ? NULL : inventory_of(host);

    return inventory && index < inventory->count ? &inventory->gpus[index].device : NULL;
}

static void list(void *view, struct name_visitor *visitor)
{
    if (!(visitor->families & FAMILY_COMMON) || ((const struct gpu_view *)view)->host->chip)
        return;
    for (size_t id = 0; id < GPU_METRICS; id++)
        visitor->visit(visitor, gpu_metric_name(id));
}

static int find(void *opaque, const char *name, enum search search, struct metric *metric, bool *found,
                struct hwtally_error *error)
{
    const struct gpu_view *view = opaque;
    size_t id = 0;

    (void)search;
    while (id < GPU_METRICS && !text_equal(name, gpu_metric_name(id)))
        id++;
    *found = id < GPU_METRICS;
    if (!*found)
        return 0;
    *metric = gpu_metric(id);
    metric->identity = arena_format(&view->host->arena, "%s %s", view->name, name);
    return metric->identity ? 0 : FAIL_NO_MEMORY(error);
}

#define GPU_TELEMETRY                                                                                                  \
    .sampling = HWTALLY_SAMPLING_SPAN | HWTALLY_SAMPLING_STREAM, .is_telemetry = true, .destroy = destroy,             \
    .diagnose = gpu_diagnose, .list = list, .find = find, .offer = gpu_offer, .open = gpu_pass_open,                   \
    .begin = gpu_pass_begin, .end = gpu_pass_end, .read = gpu_pass_read, .close = gpu_pass_close

const struct source gpu_source = {
    .name = "gpu", .has_gpus = true, .create = create_gpu, .device_at = device_at, GPU_TELEMETRY};
const struct source drm_source = {.name = "drm", .repeats_names = true, .create = create_drm, GPU_TELEMETRY};
const struct source nvml_source = {.name = "nvml", .repeats_names = true, .create = create_nvml, GPU_TELEMETRY};
const struct source level_zero_source = {
    .name = "level_zero", .repeats_names = true, .create = create_level_zero, GPU_TELEMETRY};
