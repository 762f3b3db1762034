/* fake_nvml.c: a stand-in for libnvidia-ml.so.1, for HWTALLY_NVML_LIBRARY. It shares no declarations with the product.
 *
 * FAKE_NVML holds its script. So does the file that FAKE_NVML_FILE names, which is read at every call, so that a test
 * or a measured command can change it. A script is words, and the last that applies wins:
 *
 *     [GPU:]KEY=VALUE[@FROM-[TO]]      gpus=2 power=100000 1:power=hang@300-900
 *
 * FROM and TO are milliseconds since nvmlInit. The keys are those of `defaults` in the header, in NVML's own units. In
 * place of a number, VALUE may be `eN` (the call fails with error N), `hang` (it blocks while that applies), `slowN`
 * (it takes N ms) or `mute` (it succeeds and writes nothing). The key `all` does the same to every call on a GPU, and
 * `init` and `shutdown` to those calls. Further keys:
 *
 *     energy=N              the counter at nvmlInit; it grows by `watts` a second
 *     reset=MS              then it starts again from 0
 *     compute=PID/BYTES/LOAD,...   and `graphics`: the processes
 *     old=1                 the newer functions say that they do not exist
 *
 * GPU N is at 0000:N1:00.0 unless `bus` says otherwise, with the UUID GPU-NNNNNNNN-aaaa-bbbb-cccc-dddddddddddd; with
 * mig=1 it has one part, MIG-NNNNNNNN-.... FAKE_NVML_LOG names a file that gets a line "KEY GPU" for each call. */
#include "fake_nvml_script.h"

#pragma GCC diagnostic ignored "-Wmissing-prototypes"

enum {
    INVALID_ARGUMENT = 2,
    NOT_SUPPORTED = 3,
    NOT_FOUND = 6,
    INSUFFICIENT_SIZE = 7,
    FUNCTION_NOT_FOUND = 13,
    VERSION_MISMATCH = 25,
    PART = 1000, /* added to a GPU's number in the handle of its MIG instance */
};

#define REFUSE_IF(condition, result)                                                                                   \
    do {                                                                                                               \
        if (condition)                                                                                                 \
            return result;                                                                                             \
    } while (0)

static char handles[2 * PART];

static int gpu_of(const char *handle)
{
    return (int)(handle - handles) % PART;
}

static int give(const char *handle, const char *key, unsigned *value)
{
    ENTER(gpu_of(handle), key);
    *value = (unsigned)number(gpu_of(handle), key);
    return OK;
}

/* ---- The library and its devices ---- */

int nvmlInit_v2(void)
{
    if (!users)
        started_ms = now_ms();
    ENTER(NO_GPU, "init");
    users++;
    return OK;
}

int nvmlShutdown(void)
{
    ENTER(NO_GPU, "shutdown");
    users--;
    return OK;
}

int nvmlDeviceGetCount_v2(unsigned *count)
{
    ENTER(NO_GPU, "gpus");
    *count = (unsigned)number(NO_GPU, "gpus");
    return OK;
}

int nvmlDeviceGetHandleByIndex_v2(unsigned index, char **handle)
{
    REFUSE_IF(index >= number(NO_GPU, "gpus"), INVALID_ARGUMENT);
    ENTER((int)index, "handle");
    *handle = &handles[index];
    return OK;
}

static unsigned bus_of(int gpu)
{
    return number(gpu, "bus") ? (unsigned)number(gpu, "bus") : 16 * (unsigned)gpu + 1;
}

int nvmlDeviceGetHandleByPciBusId_v2(const char *address, char **handle)
{
    for (unsigned gpu = 0; gpu < number(NO_GPU, "gpus"); gpu++)
        if (strtoul(strchr(address, ':') + 1, NULL, 16) == bus_of((int)gpu))
            return nvmlDeviceGetHandleByIndex_v2(gpu, handle);
    return NOT_FOUND;
}

struct pci {
    char legacy[16];
    unsigned domain, bus, device, model, subsystem;
    char address[32];
};

int nvmlDeviceGetPciInfo_v3(const char *handle, struct pci *pci)
{
    ENTER(gpu_of(handle), "bus");
    *pci = (struct pci){.bus = bus_of(gpu_of(handle)), .model = 0x233010de};
    snprintf(pci->legacy, sizeof pci->legacy, "0000:%02X:00.0", pci->bus);
    snprintf(pci->address, sizeof pci->address, "00000000:%02X:00.0", pci->bus);
    return OK;
}

int nvmlDeviceGetName(const char *handle, char *text, unsigned size)
{
    struct setting name = look_up(gpu_of(handle), "name");

    ENTER(gpu_of(handle), "name");
    snprintf(text, size, "%s", name.value);
    for (char *gap; (gap = strchr(text, '_'));)
        *gap = ' ';
    return OK;
}

int nvmlDeviceGetUUID(const char *handle, char *text, unsigned size)
{
    ENTER(gpu_of(handle), "uuid");
    snprintf(text, size, "%s-%08x-aaaa-bbbb-cccc-dddddddddddd", handle - handles >= PART ? "MIG" : "GPU",
             0x11111111u * (unsigned)gpu_of(handle));
    return OK;
}

int nvmlDeviceGetMigMode(const char *handle, unsigned *current, unsigned *pending)
{
    *pending = 0;
    return give(handle, "mig", current);
}

int nvmlDeviceGetMaxMigDeviceCount(const char *handle, unsigned *count)
{
    *count = 7 * (unsigned)number(gpu_of(handle), "mig");
    return OK;
}

int nvmlDeviceGetMigDeviceHandleByIndex(char *handle, unsigned index, char **part)
{
    *part = handle + PART;
    return index == 2 ? OK : NOT_FOUND;
}

/* ---- Sensors ---- */

static int give_activity(const char *handle, const char *key, unsigned *percent)
{
    return number(gpu_of(handle), "mig") ? NOT_SUPPORTED : give(handle, key, percent);
}

int nvmlDeviceGetUtilizationRates(const char *handle, unsigned percent[2])
{
    percent[1] = (unsigned)number(gpu_of(handle), "memory_busy");
    return give_activity(handle, "busy", &percent[0]);
}

int nvmlDeviceGetEncoderUtilization(const char *handle, unsigned *percent, unsigned *period_us)
{
    *period_us = 167000;
    return give_activity(handle, "encoder", percent);
}

int nvmlDeviceGetDecoderUtilization(const char *handle, unsigned *percent, unsigned *period_us)
{
    *period_us = 167000;
    return give_activity(handle, "decoder", percent);
}

int nvmlDeviceGetClockInfo(const char *handle, unsigned which, unsigned *megahertz)
{
    return give(handle, which == 2 ? "memory_clock" : which == 3 ? "video_clock" : "clock", megahertz);
}

int nvmlDeviceGetPowerUsage(const char *handle, unsigned *milliwatts)
{
    return give(handle, "power", milliwatts);
}

int nvmlDeviceGetEnforcedPowerLimit(const char *handle, unsigned *milliwatts)
{
    return give(handle, "power_limit", milliwatts);
}

int nvmlDeviceGetTotalEnergyConsumption(const char *handle, uint64_t *millijoules)
{
    int gpu = gpu_of(handle);

    ENTER(gpu, "energy");
    double reset_ms = (double)number(gpu, "reset"), watts = (double)number(gpu, "watts");
    uint64_t first = number(gpu, "energy");
    double elapsed_ms = now_ms() - started_ms;
    *millijoules = reset_ms > 0 && elapsed_ms >= reset_ms ? (uint64_t)(watts * (elapsed_ms - reset_ms))
                                                          : first + (uint64_t)(watts * elapsed_ms);
    return OK;
}

int nvmlDeviceGetTemperature(const char *handle, unsigned sensor, unsigned *celsius)
{
    return sensor ? INVALID_ARGUMENT : give(handle, "temperature", celsius);
}

int nvmlDeviceGetTemperatureV(const char *handle, unsigned request[3])
{
    REFUSE_IF(number(gpu_of(handle), "old"), FUNCTION_NOT_FOUND);
    return request[0] == 0x0100000c ? nvmlDeviceGetTemperature(handle, request[1], &request[2]) : VERSION_MISMATCH;
}

int nvmlDeviceGetFanSpeedRPM(const char *handle, unsigned request[3])
{
    REFUSE_IF(number(gpu_of(handle), "old"), FUNCTION_NOT_FOUND);
    return request[0] == 0x0100000c ? give(handle, "fan", &request[2]) : VERSION_MISMATCH;
}

/* Only under its older name, as before driver 535. */
int nvmlDeviceGetCurrentClocksThrottleReasons(const char *handle, uint64_t *reasons)
{
    ENTER(gpu_of(handle), "reasons");
    *reasons = number(gpu_of(handle), "reasons");
    return OK;
}

int nvmlDeviceGetPcieThroughput(const char *handle, unsigned direction, unsigned *kilobytes)
{
    return give(handle, direction ? "pcie_rx" : "pcie_tx", kilobytes);
}

int nvmlDeviceGetMemoryInfo(const char *handle, uint64_t total_free_used[3])
{
    int gpu = gpu_of(handle);

    ENTER(gpu, "used");
    total_free_used[0] = number(gpu, "total");
    total_free_used[2] = number(gpu, "used") + number(gpu, "reserved");
    total_free_used[1] = total_free_used[0] - total_free_used[2];
    return OK;
}

struct memory {
    unsigned version;
    uint64_t total, reserved, free, used;
};

int nvmlDeviceGetMemoryInfo_v2(const char *handle, struct memory *memory)
{
    int gpu = gpu_of(handle);

    REFUSE_IF(number(gpu, "old"), FUNCTION_NOT_FOUND);
    REFUSE_IF(memory->version != 0x02000028, VERSION_MISMATCH);
    ENTER(gpu, "used");
    *memory = (struct memory){memory->version, number(gpu, "total"), number(gpu, "reserved"), 0, number(gpu, "used")};
    memory->free = memory->total - memory->reserved - memory->used;
    return OK;
}

struct field {
    unsigned id, scope;
    int64_t time_us, latency_us;
    int type, result;
    unsigned value, rest_of_value;
};

int nvmlDeviceGetFieldValues(const char *handle, int count, struct field *fields)
{
    for (struct field *field = fields; field < fields + count; field++) {
        const char *key = field->id == 82 ? "memory_temperature" : field->id == 186 ? "power_now" : NULL;
        field->type = 1;
        field->rest_of_value = 0xdeadbeef;
        field->result = key ? give(handle, key, &field->value) : NOT_SUPPORTED;
    }
    return OK;
}

/* ---- Processes ---- */

struct process {
    unsigned pid;
    uint64_t bytes;
    unsigned load, unused; /* where NVML has the MIG instance */
};

static unsigned parse_processes(int gpu, const char *key, struct process *processes, unsigned room)
{
    struct setting setting = look_up(gpu, key);
    unsigned count = 0;

    for (char *at = setting.value; *at >= '0' && *at <= '9'; at += *at == ',', count++) {
        struct process process = {.pid = (unsigned)strtoul(at, &at, 10)};
        process.bytes = *at == '/' ? strtoull(at + 1, &at, 10) : 0;
        process.load = *at == '/' ? (unsigned)strtoul(at + 1, &at, 10) : 0;
        if (count < room)
            processes[count] = process;
    }
    return count;
}

static int give_processes(const char *handle, const char *key, unsigned *count, struct process *processes)
{
    unsigned room = *count;

    ENTER(gpu_of(handle), key);
    *count = parse_processes(gpu_of(handle), key, processes, room);
    return *count > room ? INSUFFICIENT_SIZE : OK;
}

int nvmlDeviceGetComputeRunningProcesses_v3(const char *handle, unsigned *count, struct process *processes)
{
    return give_processes(handle, "compute", count, processes);
}

int nvmlDeviceGetGraphicsRunningProcesses_v3(const char *handle, unsigned *count, struct process *processes)
{
    return give_processes(handle, "graphics", count, processes);
}

struct load {
    unsigned pid;
    uint64_t time_us;
    unsigned cores, memory, encoder, decoder;
};

int nvmlDeviceGetProcessUtilization(const char *handle, struct load *loads, unsigned *count, uint64_t since_us)
{
    struct process processes[TEXT_SIZE / 2];
    unsigned room = *count, listed = parse_processes(gpu_of(handle), "compute", processes, TEXT_SIZE / 2);

    REFUSE_IF(number(gpu_of(handle), "mig"), NOT_SUPPORTED);
    ENTER(gpu_of(handle), "loads");
    *count = 0;
    for (unsigned i = 0; i < listed; i++)
        if (processes[i].load && (*count)++ < room)
            loads[*count - 1] = (struct load){processes[i].pid, since_us + 1, .cores = processes[i].load};
    return *count > room ? INSUFFICIENT_SIZE : *count ? OK : NOT_FOUND;
}

/* ---- GPU Performance Monitoring ---- */

struct sample {
    int gpu;
    double taken_ms;
};

struct gpm_request {
    unsigned version, count;
    const struct sample *earlier, *later;
    struct {
        unsigned id;
        int result;
        double value;
        char *texts[3];
    } metrics[333];
};

int nvmlGpmQueryDeviceSupport(const char *handle, unsigned request[2])
{
    return request[0] == 1 ? give(handle, "gpm", &request[1]) : VERSION_MISMATCH;
}

int nvmlGpmSampleAlloc(struct sample **sample)
{
    *sample = calloc(1, sizeof **sample);
    return OK;
}

int nvmlGpmSampleFree(struct sample *sample)
{
    free(sample);
    return OK;
}

int nvmlGpmSampleGet(const char *handle, struct sample *sample)
{
    ENTER(gpu_of(handle), "sample");
    *sample = (struct sample){gpu_of(handle), now_ms()};
    return OK;
}

int nvmlGpmMetricsGet(struct gpm_request *request)
{
    static const char *const keys[] = {
        [2] = "sm", [3] = "occupancy", [5] = "tensor", [10] = "dram", [11] = "fp64", [12] = "fp32", [13] = "fp16"};
    int gpu = request->later->gpu;

    REFUSE_IF(request->version != 1, VERSION_MISMATCH);
    REFUSE_IF(request->earlier->taken_ms == 0 || request->later->taken_ms <= request->earlier->taken_ms,
              INVALID_ARGUMENT);
    for (unsigned i = 0; i < request->count; i++) {
        const char *key = request->metrics[i].id < 14 ? keys[request->metrics[i].id] : NULL;
        request->metrics[i].result = key ? act(gpu, key) : NOT_SUPPORTED;
        request->metrics[i].value = key ? (double)number(gpu, key) : 0;
    }
    return OK;
}
