/* api.h: the part of Level Zero's binary interface that we call, declared here so that no header is needed to build.
 * tests/sources/test_level_zero_api.c holds it against the real header. Members that we never use are `unused`. */
#ifndef SOURCES_LEVEL_ZERO_API_H
#define SOURCES_LEVEL_ZERO_API_H

#include <stdint.h>

enum {
    ZERO_OK = 0,
    ZERO_DEVICE_LOST = 0x70000001,
    ZERO_NO_MEMORY = 0x70000002,
    ZERO_NEEDS_RESET = 0x70000006,
    ZERO_LOW_POWER = 0x70000007,
    ZERO_DENIED = 0x70010000,
    ZERO_NOT_AVAILABLE = 0x70010001,
    ZERO_DEPENDENCY_MISSING = 0x70020000,
    ZERO_UNINITIALISED = 0x78000001,
    ZERO_UNSUPPORTED = 0x78000003,
    ZERO_INVALID_SIZE = 0x78000008,
};

enum {
    ZERO_TAG_CORE_PROPERTIES = 0x3,
    ZERO_TAG_DEVICE_PROPERTIES = 0x1,
    ZERO_TAG_PCI_PROPERTIES = 0x2,
    ZERO_TAG_ENGINE_PROPERTIES = 0x5,
    ZERO_TAG_CLOCK_PROPERTIES = 0x9,
    ZERO_TAG_MEMORY_PROPERTIES = 0xb,
    ZERO_TAG_POWER_PROPERTIES = 0xd,
    ZERO_TAG_TEMPERATURE_PROPERTIES = 0x14,
    ZERO_TAG_PROCESS = 0x16,
    ZERO_TAG_CLOCK_STATE = 0x1b,
    ZERO_TAG_MEMORY_STATE = 0x1e,
    ZERO_TAG_POWER_DOMAIN = 0x28,
};

enum {
    ZERO_INIT_GPUS_ONLY = 1,
    ZERO_DEVICE_GPU = 1,
    ZERO_MEMORY_ON_DEVICE = 1,
};

enum {
    ZERO_CLOCK_CORE,
    ZERO_CLOCK_MEMORY,
    ZERO_CLOCK_MEDIA,
};

enum {
    ZERO_THROTTLE_AVERAGE_POWER = 1 << 0,
    ZERO_THROTTLE_BURST_POWER = 1 << 1,
    ZERO_THROTTLE_CURRENT = 1 << 2,
    ZERO_THROTTLE_HEAT_LIMIT = 1 << 3,
    ZERO_THROTTLE_SUPPLY_ALERT = 1 << 4,
    ZERO_THROTTLE_VOLTAGE = 1 << 7,
    ZERO_THROTTLE_HEAT = 1 << 8,
    ZERO_THROTTLE_POWER = 1 << 9,
};

enum {
    ZERO_ENGINES_COMPUTE = 1,
    ZERO_ENGINES_MEDIA = 2,
    ZERO_ENGINE_COMPUTE = 4,
    ZERO_ENGINE_RENDER = 5,
    ZERO_ENGINE_DECODE = 6,
    ZERO_ENGINE_ENCODE = 7,
    ZERO_ENGINE_ENHANCE = 9,
    ZERO_ENGINES_RENDER_AND_COMPUTE = 11,
    ZERO_ENGINES_RENDER = 12,
    ZERO_ENGINE_CODEC = 14,
};

enum {
    ZERO_POWER_UNKNOWN,
    ZERO_POWER_CARD,
    ZERO_POWER_PACKAGE,
    ZERO_POWER_STACK,
};

enum {
    ZERO_TEMPERATURE_HOTTEST,
    ZERO_TEMPERATURE_CORE,
    ZERO_TEMPERATURE_MEMORY,
};

struct zero_header {
    uint32_t tag;
    void *next;
};

struct zero_place {
    uint8_t is_on_tile;
    uint32_t tile;
};

struct zero_core_properties {
    struct zero_header header;
    uint32_t type, vendor;
    uint64_t unused[11];
    char name[256];
};

struct zero_device_properties {
    struct zero_header header;
    struct zero_core_properties core;
    uint32_t unused_count;
    char unused[3][64], model[64], unused_too[2][64];
};

struct zero_pci_properties {
    struct zero_header header;
    uint32_t domain, bus, device, function;
    uint64_t unused[3];
};

/* How the properties of a clock, an engine, a memory module and a temperature sensor all begin. */
struct zero_sensor_properties {
    struct zero_header header;
    uint32_t type;
    struct zero_place place;
    uint32_t memory_location;
    uint64_t memory_bytes;
    uint64_t unused[2];
};

struct zero_power_properties {
    struct zero_header header;
    struct zero_place place;
    uint32_t unused[4];
};

struct zero_power_domain {
    struct zero_header header;
    uint32_t domain;
    void *default_limit;
};

struct zero_clock_state {
    struct zero_header header;
    double unused[4];
    double actual_mhz;
    uint32_t throttle_reasons;
};

struct zero_memory_state {
    struct zero_header header;
    uint32_t unused;
    uint64_t free_bytes, usable_bytes;
};

struct zero_bandwidth {
    uint64_t read_bytes, written_bytes, peak_bytes_per_second, time_us;
};

/* Microjoules at a time in microseconds; or an engine's busy time at a time, both in a unit of the driver's choice. */
struct zero_counter {
    uint64_t count, time;
};

struct zero_process {
    struct zero_header header;
    uint32_t pid;
    uint64_t memory_bytes;
    uint64_t unused[2];
};

/* With no `handles` it gives their count. */
typedef uint32_t zero_list_function(void *owner, uint32_t *count, void **handles);
/* Fills one of the structs above, or a double for a temperature. */
typedef uint32_t zero_get_function(void *handle, void *result);

/* Sysman starts by itself, or else as a part of the core. */
struct zero_entry {
    uint32_t (*init)(uint32_t flags);
    uint32_t (*list_drivers)(uint32_t *count, void **drivers);
    zero_list_function *list_devices;
};

enum zero_family {
    ZERO_CLOCKS,
    ZERO_ENGINES,
    ZERO_MEMORIES,
    ZERO_POWERS,
    ZERO_TEMPERATURES,
    ZERO_FAMILIES
};

struct zero_api {
    zero_get_function *get_device, *get_pci, *get_bandwidth;
    uint32_t (*list_processes)(void *device, uint32_t *count, struct zero_process *processes);
    struct {
        zero_list_function *list;
        zero_get_function *describe, *read;
    } families[ZERO_FAMILIES];
};

#endif
