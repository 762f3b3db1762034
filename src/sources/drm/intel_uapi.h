/* intel_uapi.h: the two ioctls of i915 and xe that list memory. Only the fields that we use have names. */
#ifndef SOURCES_DRM_INTEL_UAPI_H
#define SOURCES_DRM_INTEL_UAPI_H

#include <stdint.h>
#include <sys/ioctl.h>

enum {
    INTEL_MEMORY_OF_SYSTEM = 0,
    INTEL_MEMORY_OF_DEVICE = 1,
    INTEL_MOST_REGIONS = 16,
    I915_TOPIC_MEMORY = 4,
    XE_TOPIC_MEMORY = 1
};

struct i915_request {
    uint32_t topic_count, unused;
    uint64_t topics_address;
};

struct i915_topic {
    uint64_t id;
    int32_t length; /* of the room, and then of the reply; or a negative errno */
    uint32_t unused;
    uint64_t reply_address;
};

struct i915_memory_reply {
    uint32_t count, unused[3];
    struct i915_region {
        uint16_t owner, unused_after_owner[3];
        uint64_t total_bytes, free_bytes, unused[8];
    } regions[INTEL_MOST_REGIONS];
};

struct xe_request {
    uint64_t unused;
    uint32_t topic;
    uint32_t length; /* 0 asks for it; else it must be exact */
    uint64_t reply_address, unused_at_end[2];
};

struct xe_memory_reply {
    uint32_t count, unused;
    struct xe_region {
        uint16_t owner, unused_after_owner[3];
        uint64_t total_bytes, used_bytes, unused[8];
    } regions[INTEL_MOST_REGIONS];
};

#define I915_ASK _IOWR('d', 0x79, struct i915_request)
#define XE_ASK _IOWR('d', 0x40, struct xe_request)

#endif
