/* A stand-in for Level Zero's loader and Intel's driver, built against the real header.
 *
 * FAKE_LEVEL_ZERO names a folder with a file for each GPU: 0, 1 and so on, at PCI buses 3, 4 and so on. A file holds
 * words that say how that GPU behaves, and is read at every call, so a test can change them. The file `driver` does the
 * same for the driver. A GPU without words has the values in `sensors`. As on real hardware, each kind of counter has
 * its own time base, and engines count in ticks. */
#if __has_include(<level_zero/zes_api.h>)
#include <level_zero/zes_api.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define GIB (UINT64_C(1) << 30)
#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

enum {
    MOST_GPUS = 4,
    WHOLE = -1,
    MEDIA_CLOCK = 2, /* later headers name these two */
    GPU_POWER_DOMAIN = 5
};

enum family {
    CLOCK,
    ENGINE,
    MEMORY,
    POWER,
    TEMPERATURE
};

static const struct sensor {
    enum family family;
    int type;
    int tile;     /* those of tile 1, and of the whole card beside tiles, exist only with the word `tiles` */
    double value; /* MHz, a share of time, GiB in use, watts or degrees */
} sensors[] = {
    {CLOCK, MEDIA_CLOCK, 0, 900},
    {CLOCK, ZES_FREQ_DOMAIN_GPU, 0, 2000},
    {CLOCK, ZES_FREQ_DOMAIN_GPU, 1, 1000},
    {CLOCK, ZES_FREQ_DOMAIN_MEMORY, 0, 1750},
    {ENGINE, ZES_ENGINE_GROUP_ALL, 0, 0.39},
    {ENGINE, ZES_ENGINE_GROUP_ALL, WHOLE, 0.3},
    {ENGINE, ZES_ENGINE_GROUP_COMPUTE_ALL, 0, 0.3},
    {ENGINE, ZES_ENGINE_GROUP_COMPUTE_SINGLE, 0, 0},
    {ENGINE, ZES_ENGINE_GROUP_COMPUTE_SINGLE, 0, 0.6},
    {ENGINE, ZES_ENGINE_GROUP_COPY_SINGLE, 0, 0.8},
    {ENGINE, ZES_ENGINE_GROUP_MEDIA_DECODE_SINGLE, 0, 0.25},
    {ENGINE, ZES_ENGINE_GROUP_MEDIA_ENCODE_SINGLE, 0, 0.25},
    {ENGINE, ZES_ENGINE_GROUP_COMPUTE_SINGLE, 1, 0.2},
    {MEMORY, ZES_MEM_TYPE_HBM, 0, 3},
    {MEMORY, ZES_MEM_TYPE_HBM, 1, 2},
    {MEMORY, ZES_MEM_TYPE_HBM, WHOLE, 5},
    {POWER, GPU_POWER_DOMAIN, 0, 70},
    {POWER, ZES_POWER_DOMAIN_PACKAGE, 0, 120},
    {POWER, ZES_POWER_DOMAIN_PACKAGE, 1, 80},
    {POWER, ZES_POWER_DOMAIN_CARD, 0, 150}, /* never on a tile */
    {TEMPERATURE, ZES_TEMP_SENSORS_GLOBAL, 0, 75},
    {TEMPERATURE, ZES_TEMP_SENSORS_GPU, 0, 61},
    {TEMPERATURE, ZES_TEMP_SENSORS_GPU, 1, 66},
    {TEMPERATURE, ZES_TEMP_SENSORS_MEMORY, 0, 58},
};

/* What a handle points to. */
static struct item {
    const struct sensor *sensor;
    int gpu;
    bool is_stale;
} devices[MOST_GPUS], items[MOST_GPUS][COUNT_OF(sensors)];

static bool has_sysman;

static FILE *open_file(const char *name, const char *mode)
{
    const char *folder = getenv("FAKE_LEVEL_ZERO");
    char path[4096];

    snprintf(path, sizeof path, "%s/%s", folder ? folder : "", name);
    return folder ? fopen(path, mode) : NULL;
}

/* With no `word`, whether there is such a file. A word may end in =NUMBER. */
static bool file_says(const char *name, const char *word, unsigned long *number)
{
    FILE *file = open_file(name, "re");
    bool is_found = file && !word;
    char next[64];

    while (file && !is_found && fscanf(file, "%63s", next) == 1) {
        char *equals = strchr(next, '=');
        if (equals)
            *equals = '\0';
        is_found = strcmp(next, word) == 0;
        if (is_found && equals && number)
            *number = strtoul(equals + 1, NULL, 0);
    }
    if (file)
        fclose(file);
    return is_found;
}

static bool is(const void *handle, const char *word)
{
    return file_says((char[]){(char)('0' + ((const struct item *)handle)->gpu), '\0'}, word, NULL);
}

static unsigned long number(const void *handle, const char *word)
{
    unsigned long value = 0;

    file_says((char[]){(char)('0' + ((const struct item *)handle)->gpu), '\0'}, word, &value);
    return value;
}

static const struct sensor *sensor_of(const void *handle)
{
    return ((const struct item *)handle)->sensor;
}

static uint64_t now_us(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000 + (uint64_t)now.tv_nsec / 1000;
}

/* A reset takes a minute's worth from the counters of tile 0. */
static uint64_t count_at(const void *handle, uint64_t time_us, double per_us)
{
    bool was_reset = sensor_of(handle)->tile == 0 && is(handle, "reset");

    return (uint64_t)((double)(time_us + (was_reset ? 0 : 60000000)) * per_us);
}

static ze_result_t enter(void *handle)
{
    struct item *item = handle;

    if (!has_sysman)
        return ZE_RESULT_ERROR_UNINITIALIZED;
    if (is(item, "forbidden"))
        abort();
    while (is(item, "hung"))
        usleep(10000);
    if (is(item, "lost")) {
        for (size_t i = 0; i < COUNT_OF(sensors); i++)
            items[item->gpu][i].is_stale = true;
        return ZE_RESULT_ERROR_DEVICE_LOST;
    }
    if (item->is_stale)
        return ZE_RESULT_ERROR_INVALID_ARGUMENT;
    return is(item, "unsupported") ? ZE_RESULT_ERROR_UNSUPPORTED_FEATURE : ZE_RESULT_SUCCESS;
}

#define ENTER(handle)                                                                                                  \
    do {                                                                                                               \
        ze_result_t result = enter(handle);                                                                            \
        if (result != ZE_RESULT_SUCCESS || (sensor_of(handle) && is(handle, "silent")))                                \
            return result;                                                                                             \
    } while (0)

/* ---- Starting ---- */

ze_result_t zesInit(uint32_t flags);
ze_result_t zesDriverGet(uint32_t *count, ze_driver_handle_t *drivers);
ze_result_t zesDeviceGet(ze_driver_handle_t driver, uint32_t *count, ze_device_handle_t *handles);

static ze_result_t note_init(const char *name)
{
    FILE *log = open_file("inits", "ae");
    unsigned long error = 0;

    if (log) {
        fprintf(log, "%s\n", name);
        fclose(log);
    }
    file_says("driver", "error", &error);
    return (ze_result_t)error;
}

ze_result_t zesInit(uint32_t flags)
{
    (void)flags;
    if (file_says("driver", "old", NULL))
        return ZE_RESULT_ERROR_UNSUPPORTED_FEATURE;
    has_sysman = true;
    return note_init("zesInit");
}

ze_result_t zeInit(ze_init_flags_t flags)
{
    const char *variable = getenv("ZES_ENABLE_SYSMAN");

    (void)flags;
    has_sysman = variable && strcmp(variable, "1") == 0;
    while (file_says("driver", "hung", NULL))
        usleep(10000);
    return note_init("zeInit");
}

ze_result_t zeDriverGet(uint32_t *count, ze_driver_handle_t *drivers)
{
    *count = 1;
    if (drivers)
        drivers[0] = (ze_driver_handle_t)devices;
    return ZE_RESULT_SUCCESS;
}

static ze_result_t list_devices(uint32_t *count, ze_device_handle_t *handles, bool lists_tiles)
{
    uint32_t found = 0;

    for (int gpu = 0; gpu < MOST_GPUS; gpu++) {
        devices[gpu].gpu = gpu;
        int copies = is(&devices[gpu], NULL) + (lists_tiles && is(&devices[gpu], "tiles"));
        for (int i = 0; i < copies; i++, found++)
            if (handles && found < *count)
                handles[found] = (ze_device_handle_t)&devices[gpu];
    }
    *count = found;
    return ZE_RESULT_SUCCESS;
}

ze_result_t zeDeviceGet(ze_driver_handle_t driver, uint32_t *count, ze_device_handle_t *handles)
{
    (void)driver;
    return list_devices(count, handles, true);
}

ze_result_t zesDriverGet(uint32_t *count, ze_driver_handle_t *drivers)
{
    return zeDriverGet(count, drivers);
}

ze_result_t zesDeviceGet(ze_driver_handle_t driver, uint32_t *count, ze_device_handle_t *handles)
{
    (void)driver;
    return list_devices(count, handles, false);
}

ze_result_t zesDeviceGetProperties(zes_device_handle_t device, zes_device_properties_t *properties)
{
    if (!has_sysman)
        return ZE_RESULT_ERROR_UNINITIALIZED;
    properties->core.type = is(device, "npu") ? ZE_DEVICE_TYPE_VPU : ZE_DEVICE_TYPE_GPU;
    properties->core.vendorId = 0x8086;
    snprintf(properties->core.name, sizeof properties->core.name, "Stand-in Arc");
    snprintf(properties->modelName, sizeof properties->modelName, "unknown");
    snprintf(properties->serialNumber, sizeof properties->serialNumber, "SECRET-SERIAL");
    return ZE_RESULT_SUCCESS;
}

ze_result_t zesDevicePciGetProperties(zes_device_handle_t device, zes_pci_properties_t *properties)
{
    properties->address = (zes_pci_address_t){.bus = 3 + (uint32_t)((struct item *)device)->gpu};
    return ZE_RESULT_SUCCESS;
}

ze_result_t zesDeviceProcessesGetState(zes_device_handle_t device, uint32_t *count, zes_process_state_t *processes)
{
    const uint32_t pids[] = {(uint32_t)getpid(), (uint32_t)number(device, "client"), 1};

    ENTER(device);
    for (size_t i = 0; processes && i < COUNT_OF(pids) && i < *count; i++) {
        processes[i].processId = pids[i];
        processes[i].memSize = i * GIB;
        processes[i].sharedSize = GIB / 2;
    }
    *count = COUNT_OF(pids);
    return ZE_RESULT_SUCCESS;
}

/* ---- Sensors ---- */

static ze_result_t list(void *device, enum family family, uint32_t *count, void *handles)
{
    int gpu = ((struct item *)device)->gpu;
    uint32_t found = 0;

    ENTER(device);
    if (family == ENGINE && is(device, "unprivileged"))
        return ZE_RESULT_ERROR_INSUFFICIENT_PERMISSIONS;
    for (size_t i = 0; i < COUNT_OF(sensors); i++) {
        if (sensors[i].family != family || (sensors[i].tile != 0 && !is(device, "tiles")))
            continue;
        items[gpu][i] = (struct item){&sensors[i], gpu, false};
        if (handles && found < *count)
            ((void **)handles)[found] = &items[gpu][i];
        found++;
    }
    *count = found;
    return ZE_RESULT_SUCCESS;
}

#define LISTER(function, handle_type, family)                                                                          \
    /* NOLINTNEXTLINE(bugprone-macro-parentheses): a type */                                                           \
    ze_result_t function(zes_device_handle_t device, uint32_t *count, handle_type *handles)                            \
    {                                                                                                                  \
        return list(device, family, count, handles);                                                                   \
    }

LISTER(zesDeviceEnumFrequencyDomains, zes_freq_handle_t, CLOCK)
LISTER(zesDeviceEnumEngineGroups, zes_engine_handle_t, ENGINE)
LISTER(zesDeviceEnumMemoryModules, zes_mem_handle_t, MEMORY)
LISTER(zesDeviceEnumPowerDomains, zes_pwr_handle_t, POWER)
LISTER(zesDeviceEnumTemperatureSensors, zes_temp_handle_t, TEMPERATURE)

#define DESCRIBE(handle, properties, tag)                                                                              \
    do {                                                                                                               \
        if ((properties)->stype != (tag))                                                                              \
            return ZE_RESULT_ERROR_INVALID_ARGUMENT;                                                                   \
        (properties)->onSubdevice = is(handle, "tiles") && sensor_of(handle)->tile != WHOLE;                           \
        (properties)->subdeviceId = (uint32_t)sensor_of(handle)->tile;                                                 \
    } while (0)

ze_result_t zesFrequencyGetProperties(zes_freq_handle_t handle, zes_freq_properties_t *properties)
{
    DESCRIBE(handle, properties, ZES_STRUCTURE_TYPE_FREQ_PROPERTIES);
    properties->type = (zes_freq_domain_t)sensor_of(handle)->type;
    properties->min = 300;
    properties->max = 2400;
    return ZE_RESULT_SUCCESS;
}

ze_result_t zesFrequencyGetState(zes_freq_handle_t handle, zes_freq_state_t *state)
{
    ENTER(handle);
    state->request = 2400;
    state->actual = is(handle, "negative") ? -1 : is(handle, "sentinel") ? UINT32_MAX : sensor_of(handle)->value;
    state->throttleReasons = (zes_freq_throttle_reason_flags_t)number(handle, "throttle");
    return ZE_RESULT_SUCCESS;
}

ze_result_t zesEngineGetProperties(zes_engine_handle_t handle, zes_engine_properties_t *properties)
{
    DESCRIBE(handle, properties, ZES_STRUCTURE_TYPE_ENGINE_PROPERTIES);
    properties->type = (zes_engine_group_t)sensor_of(handle)->type;
    return ZE_RESULT_SUCCESS;
}

ze_result_t zesEngineGetActivity(zes_engine_handle_t handle, zes_engine_stats_t *stats)
{
    ENTER(handle);
    uint64_t time_us = now_us();
    stats->activeTime = is(handle, "sentinel") ? UINT64_MAX : count_at(handle, time_us, 19 * sensor_of(handle)->value);
    stats->timestamp = is(handle, "timeless") ? 0 : 19 * time_us;
    return ZE_RESULT_SUCCESS;
}

ze_result_t zesMemoryGetProperties(zes_mem_handle_t handle, zes_mem_properties_t *properties)
{
    DESCRIBE(handle, properties, ZES_STRUCTURE_TYPE_MEM_PROPERTIES);
    properties->type = (zes_mem_type_t)sensor_of(handle)->type;
    properties->location = is(handle, "integrated") ? ZES_MEM_LOC_SYSTEM : ZES_MEM_LOC_DEVICE;
    properties->physicalSize = is(handle, "sentinel") || is(handle, "silent") ? 0 : 16 * GIB;
    return ZE_RESULT_SUCCESS;
}

ze_result_t zesMemoryGetState(zes_mem_handle_t handle, zes_mem_state_t *state)
{
    ENTER(handle);
    state->size = 15 * GIB;
    state->free = state->size - (is(handle, "unprivileged") ? 0 : (uint64_t)sensor_of(handle)->value * GIB);
    if (is(handle, "sentinel"))
        state->free = state->size = UINT32_MAX;
    return ZE_RESULT_SUCCESS;
}

/* Each module reads 40 GB/s and writes 10, of a peak of 500 unless the word `peak` gives another. */
ze_result_t zesMemoryGetBandwidth(zes_mem_handle_t handle, zes_mem_bandwidth_t *bandwidth)
{
    ENTER(handle);
    if (is(handle, "unprivileged"))
        return ZE_RESULT_ERROR_INSUFFICIENT_PERMISSIONS;
    uint64_t time_us = now_us();
    bandwidth->readCounter = is(handle, "sentinel") ? UINT32_MAX : count_at(handle, time_us, 40e3);
    bandwidth->writeCounter = is(handle, "sentinel") ? UINT32_MAX : count_at(handle, time_us, 10e3);
    bandwidth->maxBandwidth = (is(handle, "peak") ? number(handle, "peak") : 500) * UINT64_C(1000000000);
    bandwidth->timestamp = is(handle, "timeless") ? 0 : time_us + UINT64_C(7000000000000);
    return ZE_RESULT_SUCCESS;
}

ze_result_t zesPowerGetProperties(zes_pwr_handle_t handle, zes_power_properties_t *properties)
{
    zes_power_ext_properties_t *extension = properties->pNext;

    DESCRIBE(handle, properties, ZES_STRUCTURE_TYPE_POWER_PROPERTIES);
    properties->onSubdevice &= sensor_of(handle)->type != ZES_POWER_DOMAIN_CARD;
    if (extension && extension->stype == ZES_STRUCTURE_TYPE_POWER_EXT_PROPERTIES)
        extension->domain = (zes_power_domain_t)sensor_of(handle)->type;
    return ZE_RESULT_SUCCESS;
}

ze_result_t zesPowerGetEnergyCounter(zes_pwr_handle_t handle, zes_power_energy_counter_t *counter)
{
    ENTER(handle);
    if (sensor_of(handle)->type == ZES_POWER_DOMAIN_CARD && is(handle, "no-card-energy"))
        return ZE_RESULT_ERROR_UNSUPPORTED_FEATURE;
    uint64_t time_us = now_us();
    counter->energy = is(handle, "sentinel") ? UINT32_MAX : count_at(handle, time_us, sensor_of(handle)->value);
    counter->timestamp = is(handle, "timeless") ? 0 : time_us + UINT64_C(3000000000);
    return ZE_RESULT_SUCCESS;
}

ze_result_t zesTemperatureGetProperties(zes_temp_handle_t handle, zes_temp_properties_t *properties)
{
    DESCRIBE(handle, properties, ZES_STRUCTURE_TYPE_TEMP_PROPERTIES);
    properties->type = (zes_temp_sensors_t)sensor_of(handle)->type;
    properties->maxTemperature = 125;
    return ZE_RESULT_SUCCESS;
}

ze_result_t zesTemperatureGetState(zes_temp_handle_t handle, double *celsius)
{
    ENTER(handle);
    *celsius = is(handle, "sentinel") ? UINT32_MAX : sensor_of(handle)->value;
    return ZE_RESULT_SUCCESS;
}
#else
const char fake_level_zero_needs[] = "level_zero/zes_api.h";
#endif
