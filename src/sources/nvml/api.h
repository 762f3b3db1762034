/* api.h: the little of NVML's interface that we use, in our own words. A test holds it against NVIDIA's header. */
#ifndef SOURCES_NVML_API_H
#define SOURCES_NVML_API_H

#include <stdint.h>

enum nv_result {
    NV_OK = 0,
    NV_UNINITIALIZED = 1,
    NV_INVALID_ARGUMENT = 2,
    NV_NOT_SUPPORTED = 3,
    NV_NO_PERMISSION = 4,
    NV_NOT_FOUND = 6,
    NV_INSUFFICIENT_SIZE = 7,
    NV_INSUFFICIENT_POWER = 8,
    NV_DRIVER_NOT_LOADED = 9,
    NV_TIMEOUT = 10,
    NV_IRQ_ISSUE = 11,
    NV_LIBRARY_NOT_FOUND = 12,
    NV_FUNCTION_NOT_FOUND = 13,
    NV_CORRUPTED_INFOROM = 14,
    NV_GPU_IS_LOST = 15,
    NV_RESET_REQUIRED = 16,
    NV_OPERATING_SYSTEM = 17,
    NV_LIB_RM_VERSION_MISMATCH = 18,
    NV_IN_USE = 19,
    NV_MEMORY = 20,
    NV_NO_DATA = 21,
    NV_INSUFFICIENT_RESOURCES = 23,
    NV_ARGUMENT_VERSION_MISMATCH = 25,
    NV_DEPRECATED = 26,
    NV_NOT_READY = 27,
    NV_GPU_NOT_FOUND = 28,
};

enum {
    NV_TEXT_SIZE = 96,
    NV_CLOCK_GRAPHICS = 0,
    NV_CLOCK_MEMORY = 2,
    NV_CLOCK_VIDEO = 3,
    NV_SENSOR_GPU = 0,
    NV_PCIE_TX = 0,
    NV_PCIE_RX = 1,
    NV_MIG_ENABLED = 1,
    NV_FIELD_MEMORY_TEMPERATURE = 82,
    NV_FIELD_POWER_NOW = 186,
};

enum {
    NV_HELD_BY_POWER_CAP = 0x04,
    NV_HELD_BY_HARDWARE = 0x08,
    NV_HELD_BY_SOFTWARE_HEAT = 0x20,
    NV_HELD_BY_HARDWARE_HEAT = 0x40,
    NV_HELD_BY_POWER_BRAKE = 0x80,
};

#define NV_VERSION_OF(type, version) ((unsigned)sizeof(type) | (unsigned)(version) << 24)

struct nv_pci {
    char short_address[16];
    unsigned domain, bus, device, model, subsystem;
    char address[32];
};

struct nv_utilization {
    unsigned gpu, memory;
};

struct nv_memory_v1 {
    uint64_t total, free, used;
};

struct nv_memory {
    unsigned version; /* 2 */
    uint64_t total, reserved, free, used;
};

struct nv_temperature {
    unsigned version, sensor;
    int celsius;
};

struct nv_fan {
    unsigned version, fan, per_minute;
};

enum {
    NV_TYPE_DOUBLE,
    NV_TYPE_UNSIGNED,
    NV_TYPE_UNSIGNED_LONG,
    NV_TYPE_UINT64,
    NV_TYPE_INT64,
    NV_TYPE_INT,
};

struct nv_field {
    unsigned id, scope;
    int64_t time_us, latency_us;
    int type, result;
    union {
        double real;
        unsigned narrow;
        unsigned long word;
        uint64_t wide;
    } value;
};

struct nv_process_v1 {
    unsigned pid;
    uint64_t bytes;
};

struct nv_process {
    unsigned pid;
    uint64_t bytes;
    unsigned gpu_instance, compute_instance;
};

struct nv_process_load {
    unsigned pid;
    uint64_t time_us;
    unsigned cores, memory, encoder, decoder;
};

enum {
    NV_GPM_VERSION = 1,
    NV_GPM_SM = 2,
    NV_GPM_OCCUPANCY = 3,
    NV_GPM_TENSOR = 5,
    NV_GPM_DRAM = 10,
    NV_GPM_FP64 = 11,
    NV_GPM_FP32 = 12,
    NV_GPM_FP16 = 13,
    NV_GPM_ROOM = 1024, /* the request has grown from release to release, under one version number */
};

struct nv_gpm_support {
    unsigned version, is_supported;
};

struct nv_gpm_request {
    unsigned version, count;
    void *earlier, *later;
    struct nv_gpm_metric {
        unsigned id;
        int result;
        double value;
        char *texts[3];
    } metrics[NV_GPM_ROOM];
};

enum {
    NV_PROCESS_KINDS = 3 /* compute, graphics, and clients of the Multi-Process Service */
};

/* Each gives an enum nv_result. Any but the first three may be NULL. */
struct nv_api {
    int (*init)(void);
    int (*count)(unsigned *count);
    int (*by_index)(unsigned index, void **gpu);
    int (*shutdown)(void);
    int (*by_address)(const char *address, void **gpu);
    int (*name)(void *gpu, char *text, unsigned size);
    int (*uuid)(void *gpu, char *text, unsigned size);
    int (*pci)(void *gpu, struct nv_pci *pci);
    int (*mig_mode)(void *gpu, unsigned *current, unsigned *pending);
    int (*mig_room)(void *gpu, unsigned *count);
    int (*mig_by_index)(void *gpu, unsigned index, void **part);

    int (*utilization)(void *gpu, struct nv_utilization *percent);
    int (*encoder)(void *gpu, unsigned *percent, unsigned *period_us);
    int (*decoder)(void *gpu, unsigned *percent, unsigned *period_us);
    int (*clock)(void *gpu, unsigned which, unsigned *megahertz);
    int (*clock_by_id)(void *gpu, unsigned which, unsigned id, unsigned *megahertz);
    int (*power)(void *gpu, unsigned *milliwatts);
    int (*power_limit)(void *gpu, unsigned *milliwatts);
    int (*energy)(void *gpu, uint64_t *millijoules);
    int (*temperature)(void *gpu, struct nv_temperature *temperature);
    int (*temperature_v1)(void *gpu, unsigned sensor, unsigned *celsius);
    int (*fan)(void *gpu, struct nv_fan *fan);
    int (*held_by)(void *gpu, uint64_t *reasons);
    int (*pcie)(void *gpu, unsigned direction, unsigned *kilobytes_a_second);
    int (*memory)(void *gpu, struct nv_memory *memory);
    int (*memory_v1)(void *gpu, struct nv_memory_v1 *memory);
    int (*fields)(void *gpu, int count, struct nv_field *fields);

    int (*processes[NV_PROCESS_KINDS])(void *gpu, unsigned *count, void *processes);
    int (*processes_v1[NV_PROCESS_KINDS])(void *gpu, unsigned *count, void *processes_v1);
    int (*process_loads)(void *gpu, struct nv_process_load *loads, unsigned *count, uint64_t since_us);

    int (*gpm_support)(void *gpu, struct nv_gpm_support *support);
    int (*gpm_new)(void **sample);
    int (*gpm_free)(void *sample);
    int (*gpm_sample)(void *gpu, void *sample);
    int (*gpm_metrics)(struct nv_gpm_request *request);
};

#endif
