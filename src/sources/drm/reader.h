/* reader.h: what is kept from one read of a GPU to the next, and the part that each kernel driver has in it. */
#ifndef SOURCES_DRM_READER_H
#define SOURCES_DRM_READER_H

#include "sources/drm/clients.h"
#include "sources/drm/files.h"

struct drm_reader {
    struct host *host;
    const struct drm_device *device;
    const struct drm_driver *driver;
    struct arena arena;
    bool is_prepared, has_seen_system_memory;
    struct drm_files files;
    struct drm_clients clients;
    struct drm_activity activity;
    struct condition timing; /* not ok while the driver does not time its clients */
    void *own;               /* the driver's */
};

struct drm_driver {
    bool has_media_engines;
    bool omits_unused_engines; /* from fdinfo */
    /* At the first read, so while the GPU is awake: chooses the files. Gives false when memory runs out. */
    bool (*prepare)(struct drm_reader *reader);
    /* After the files, and before the sums over clients. */
    void (*read)(struct drm_reader *reader, struct drm_question *question);
    void (*close)(struct drm_reader *reader); /* only if `own` is set */
};

extern const struct drm_driver drm_amdgpu, drm_i915, drm_xe, drm_other_driver;

/* usage.c: what the clients' fdinfo adds up to. */
void drm_usage_read(struct drm_reader *reader, struct drm_question *question);
/* Lists all, since a shared client's owner is known only then. `pids` are those whose absence would matter. */
void drm_usage_list(struct drm_reader *reader, const pid_t *pids, size_t pid_count, struct arena *arena,
                    struct gpu_clients *clients);
/* For when something else has accounted for the time up to now. */
void drm_usage_restart(struct drm_reader *reader);

#endif
