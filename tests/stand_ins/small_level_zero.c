/* A Level Zero with one GPU and only a few functions: a clock of 1,300 MHz, and an energy counter that shows 40 W. */
#if __has_include(<level_zero/zes_api.h>)
#include <level_zero/zes_api.h>
#include <time.h>

static char anything;

#define GIVE_ONE(count, handles)                                                                                       \
    do {                                                                                                               \
        *(count) = 1;                                                                                                  \
        if (handles)                                                                                                   \
            *(handles) = (void *)&anything;                                                                            \
        return ZE_RESULT_SUCCESS;                                                                                      \
    } while (0)

ze_result_t zeInit(ze_init_flags_t flags)
{
    (void)flags;
    return ZE_RESULT_SUCCESS;
}

ze_result_t zeDriverGet(uint32_t *count, ze_driver_handle_t *handles)
{
    GIVE_ONE(count, handles);
}

ze_result_t zeDeviceGet(ze_driver_handle_t driver, uint32_t *count, ze_device_handle_t *handles)
{
    (void)driver;
    GIVE_ONE(count, handles);
}

ze_result_t zesDeviceGetProperties(zes_device_handle_t device, zes_device_properties_t *properties)
{
    (void)device;
    properties->core.type = ZE_DEVICE_TYPE_GPU;
    return ZE_RESULT_SUCCESS;
}

ze_result_t zesDeviceEnumFrequencyDomains(zes_device_handle_t device, uint32_t *count, zes_freq_handle_t *handles)
{
    (void)device;
    GIVE_ONE(count, handles);
}

ze_result_t zesFrequencyGetProperties(zes_freq_handle_t clock, zes_freq_properties_t *properties)
{
    (void)clock;
    properties->type = ZES_FREQ_DOMAIN_GPU;
    return ZE_RESULT_SUCCESS;
}

ze_result_t zesFrequencyGetState(zes_freq_handle_t clock, zes_freq_state_t *state)
{
    (void)clock;
    state->actual = 1300;
    return ZE_RESULT_SUCCESS;
}

ze_result_t zesDeviceEnumPowerDomains(zes_device_handle_t device, uint32_t *count, zes_pwr_handle_t *handles)
{
    (void)device;
    GIVE_ONE(count, handles);
}

ze_result_t zesPowerGetEnergyCounter(zes_pwr_handle_t domain, zes_power_energy_counter_t *counter)
{
    struct timespec now;

    (void)domain;
    clock_gettime(CLOCK_MONOTONIC, &now);
    counter->timestamp = (uint64_t)now.tv_sec * 1000000 + (uint64_t)now.tv_nsec / 1000;
    counter->energy = 40 * counter->timestamp;
    return ZE_RESULT_SUCCESS;
}
#else
typedef int needs_level_zero_headers;
#endif
