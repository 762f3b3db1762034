/* library.c: finding NVML's functions, and putting its errors into words. */
#include "base/library.h"

#include "sources/nvml/reader.h"

#define AT(member) offsetof(struct nv_api, member)

enum {
    MOST_NAMES = 3
};

/* The newest name first. Names share a line only if they take the same arguments. */
static const struct {
    size_t offset;
    const char *names[MOST_NAMES];
} functions[] = {
    {AT(init), {"nvmlInit_v2", "nvmlInit"}},
    {AT(count), {"nvmlDeviceGetCount_v2", "nvmlDeviceGetCount"}},
    {AT(by_index), {"nvmlDeviceGetHandleByIndex_v2", "nvmlDeviceGetHandleByIndex"}},
    {AT(shutdown), {"nvmlShutdown"}},
    {AT(by_address), {"nvmlDeviceGetHandleByPciBusId_v2"}},
    {AT(name), {"nvmlDeviceGetName"}},
    {AT(uuid), {"nvmlDeviceGetUUID"}},
    {AT(pci), {"nvmlDeviceGetPciInfo_v3", "nvmlDeviceGetPciInfo_v2", "nvmlDeviceGetPciInfo"}},
    {AT(mig_mode), {"nvmlDeviceGetMigMode"}},
    {AT(mig_room), {"nvmlDeviceGetMaxMigDeviceCount"}},
    {AT(mig_by_index), {"nvmlDeviceGetMigDeviceHandleByIndex"}},
    {AT(utilization), {"nvmlDeviceGetUtilizationRates"}},
    {AT(encoder), {"nvmlDeviceGetEncoderUtilization"}},
    {AT(decoder), {"nvmlDeviceGetDecoderUtilization"}},
    {AT(clock), {"nvmlDeviceGetClockInfo"}},
    {AT(clock_by_id), {"nvmlDeviceGetClock"}},
    {AT(power), {"nvmlDeviceGetPowerUsage"}},
    {AT(power_limit), {"nvmlDeviceGetEnforcedPowerLimit", "nvmlDeviceGetPowerManagementLimit"}},
    {AT(energy), {"nvmlDeviceGetTotalEnergyConsumption"}},
    {AT(temperature), {"nvmlDeviceGetTemperatureV"}},
    {AT(temperature_v1), {"nvmlDeviceGetTemperature"}},
    {AT(fan), {"nvmlDeviceGetFanSpeedRPM"}},
    {AT(held_by), {"nvmlDeviceGetCurrentClocksEventReasons", "nvmlDeviceGetCurrentClocksThrottleReasons"}},
    {AT(pcie), {"nvmlDeviceGetPcieThroughput"}},
    {AT(memory), {"nvmlDeviceGetMemoryInfo_v2"}},
    {AT(memory_v1), {"nvmlDeviceGetMemoryInfo"}},
    {AT(fields), {"nvmlDeviceGetFieldValues"}},
    {AT(processes[0]), {"nvmlDeviceGetComputeRunningProcesses_v3", "nvmlDeviceGetComputeRunningProcesses_v2"}},
    {AT(processes[1]), {"nvmlDeviceGetGraphicsRunningProcesses_v3", "nvmlDeviceGetGraphicsRunningProcesses_v2"}},
    {AT(processes[2]), {"nvmlDeviceGetMPSComputeRunningProcesses_v3", "nvmlDeviceGetMPSComputeRunningProcesses_v2"}},
    {AT(processes_v1[0]), {"nvmlDeviceGetComputeRunningProcesses"}},
    {AT(processes_v1[1]), {"nvmlDeviceGetGraphicsRunningProcesses"}},
    {AT(processes_v1[2]), {"nvmlDeviceGetMPSComputeRunningProcesses"}},
    {AT(process_loads), {"nvmlDeviceGetProcessUtilization"}},
    {AT(gpm_support), {"nvmlGpmQueryDeviceSupport"}},
    {AT(gpm_new), {"nvmlGpmSampleAlloc"}},
    {AT(gpm_free), {"nvmlGpmSampleFree"}},
    {AT(gpm_sample), {"nvmlGpmSampleGet"}},
    {AT(gpm_metrics), {"nvmlGpmMetricsGet"}},
};

bool nvml_load(struct nv_api *api, char *why, size_t why_size)
{
    for (size_t i = 0; i < COUNT_OF(functions); i++) {
        bool found = false;
        for (size_t k = 0; !found && k < MOST_NAMES && functions[i].names[k]; k++)
            found = library_load("libnvidia-ml.so.1", "HWTALLY_NVML_LIBRARY",
                                 &(struct library_symbol){functions[i].names[k], functions[i].offset}, 1, api, why,
                                 why_size);
        if (!found && functions[i].offset <= AT(by_index))
            return false;
    }
    return true;
}

#define TOO_OLD "this NVIDIA driver's NVML does not have it; a newer driver may"
#define NO_ACCESS "NVML may not use the GPU's device files; give this user or container access to /dev/nvidia*"
#define SHORT_OF_MEMORY "NVML ran short of memory or of the driver's resources; free some, and try again"

static const struct {
    int result;
    enum hwtally_status status;
    const char *cause, *reason;
} errors[] = {
    {NV_UNINITIALIZED, HWTALLY_STATUS_FAILED, "shut_down",
     "something else in this process shut NVML down; call nvmlShutdown no more often than nvmlInit"},
    {NV_NOT_SUPPORTED, HWTALLY_STATUS_UNSUPPORTED, "not_supported",
     "NVML does not report it for this GPU; `hwtally list 'gpu.*'` shows what it does"},
    {NV_NO_PERMISSION, HWTALLY_STATUS_DENIED, "denied",
     "NVML denied it to this user; check the access to /dev/nvidia*, or run as root"},
    {NV_INSUFFICIENT_POWER, HWTALLY_STATUS_FAILED, "no_power",
     "the GPU's power cables are not attached properly; switch the machine off and check them"},
    {NV_DRIVER_NOT_LOADED, HWTALLY_STATUS_UNSUPPORTED, "no_driver",
     "NVIDIA's kernel driver is not loaded; load it with `modprobe nvidia`, or start the container with its GPUs"},
    {NV_TIMEOUT, HWTALLY_STATUS_FAILED, "timeout", "NVML timed out on the GPU; look for Xid errors in dmesg"},
    {NV_IRQ_ISSUE, HWTALLY_STATUS_FAILED, "interrupts", "the GPU's interrupts do not arrive; look for NVRM in dmesg"},
    {NV_LIBRARY_NOT_FOUND, HWTALLY_STATUS_UNSUPPORTED, "no_library",
     "NVML lacks a library of the driver's; install NVIDIA's driver again"},
    {NV_FUNCTION_NOT_FOUND, HWTALLY_STATUS_UNSUPPORTED, "too_old", TOO_OLD},
    {NV_ARGUMENT_VERSION_MISMATCH, HWTALLY_STATUS_UNSUPPORTED, "too_old", TOO_OLD},
    {NV_DEPRECATED, HWTALLY_STATUS_UNSUPPORTED, "too_new", "this NVIDIA driver's NVML has dropped it; update hwtally"},
    {NV_CORRUPTED_INFOROM, HWTALLY_STATUS_FAILED, "inforom", "the GPU's infoROM is corrupted; ask its vendor"},
    {NV_GPU_IS_LOST, HWTALLY_STATUS_FAILED, "lost",
     "the GPU is lost: it has fallen off the bus; look for Xid errors in dmesg, then reset it or reboot"},
    {NV_RESET_REQUIRED, HWTALLY_STATUS_FAILED, "needs_reset", "the GPU needs a reset; run `nvidia-smi --gpu-reset`"},
    {NV_OPERATING_SYSTEM, HWTALLY_STATUS_DENIED, "denied", NO_ACCESS},
    {NV_LIB_RM_VERSION_MISMATCH, HWTALLY_STATUS_FAILED, "version_mismatch",
     "NVML and the loaded NVIDIA driver are of different versions, as after an upgrade; reboot, or reload the driver"},
    {NV_IN_USE, HWTALLY_STATUS_BUSY, "in_use", "another tool is using that part of the GPU; stop it, or wait for it"},
    {NV_MEMORY, HWTALLY_STATUS_FAILED, "no_memory", SHORT_OF_MEMORY},
    {NV_INSUFFICIENT_RESOURCES, HWTALLY_STATUS_FAILED, "no_memory", SHORT_OF_MEMORY},
    {NV_NO_DATA, HWTALLY_STATUS_NOT_COUNTED, "no_data", "NVML has no sample of it yet; use a longer interval"},
    {NV_NOT_READY, HWTALLY_STATUS_BUSY, "not_ready", "NVIDIA's driver is not ready yet; try again shortly"},
    {NV_GPU_NOT_FOUND, HWTALLY_STATUS_FAILED, "no_gpu",
     "NVIDIA's driver does not find the GPU; look for NVRM in dmesg"},
};

struct condition nvml_explain(struct host *host, int result, const char **cause)
{
    size_t i = 0;

    while (i < COUNT_OF(errors) && errors[i].result != result)
        i++;
    if (cause)
        *cause = i < COUNT_OF(errors) ? errors[i].cause : "driver_error";
    if (i < COUNT_OF(errors))
        return (struct condition){errors[i].status, errors[i].reason};
    return host_condition(host, HWTALLY_STATUS_FAILED,
                          "NVML failed with error %d; see whether nvidia-smi works, and look for Xid errors in dmesg",
                          result);
}
