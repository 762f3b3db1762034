/* Our declarations of Level Zero's structs and constants, against the real header. */
#include "sources/level_zero/api.h"
#include "support/support.h"

#if __has_include(<level_zero/zes_api.h>)
#include <level_zero/zes_api.h>

#define SAME_SIZE(ours, theirs) assert_int_equal(sizeof(struct ours), sizeof(theirs))
#define SAME_MEMBER(ours, member, theirs, their_member)                                                                \
    do {                                                                                                               \
        assert_int_equal(offsetof(struct ours, member), offsetof(theirs, their_member));                               \
        assert_int_equal(sizeof(((struct ours *)0)->member), sizeof(((theirs *)0)->their_member));                     \
    } while (0)
#define SAME_HEADER(ours, theirs)                                                                                      \
    do {                                                                                                               \
        SAME_MEMBER(ours, header.tag, theirs, stype);                                                                  \
        SAME_MEMBER(ours, header.next, theirs, pNext);                                                                 \
    } while (0)
#define SAME_START(theirs)                                                                                             \
    do {                                                                                                               \
        assert_true(sizeof(struct zero_sensor_properties) >= sizeof(theirs));                                          \
        SAME_HEADER(zero_sensor_properties, theirs);                                                                   \
        SAME_MEMBER(zero_sensor_properties, type, theirs, type);                                                       \
        SAME_MEMBER(zero_sensor_properties, place.is_on_tile, theirs, onSubdevice);                                    \
        SAME_MEMBER(zero_sensor_properties, place.tile, theirs, subdeviceId);                                          \
    } while (0)

static void devices_have_the_same_layout(void **state)
{
    (void)state;
    SAME_SIZE(zero_device_properties, zes_device_properties_t);
    SAME_HEADER(zero_device_properties, zes_device_properties_t);
    SAME_MEMBER(zero_device_properties, core, zes_device_properties_t, core);
    SAME_MEMBER(zero_device_properties, model, zes_device_properties_t, modelName);
    SAME_HEADER(zero_core_properties, ze_device_properties_t);
    SAME_MEMBER(zero_core_properties, type, ze_device_properties_t, type);
    SAME_MEMBER(zero_core_properties, vendor, ze_device_properties_t, vendorId);
    SAME_MEMBER(zero_core_properties, name, ze_device_properties_t, name);
    SAME_SIZE(zero_pci_properties, zes_pci_properties_t);
    SAME_HEADER(zero_pci_properties, zes_pci_properties_t);
    SAME_MEMBER(zero_pci_properties, domain, zes_pci_properties_t, address.domain);
    SAME_MEMBER(zero_pci_properties, bus, zes_pci_properties_t, address.bus);
    SAME_MEMBER(zero_pci_properties, device, zes_pci_properties_t, address.device);
    SAME_MEMBER(zero_pci_properties, function, zes_pci_properties_t, address.function);
    SAME_SIZE(zero_process, zes_process_state_t);
    SAME_HEADER(zero_process, zes_process_state_t);
    SAME_MEMBER(zero_process, pid, zes_process_state_t, processId);
    SAME_MEMBER(zero_process, memory_bytes, zes_process_state_t, memSize);
}

static void sensors_have_the_same_layout(void **state)
{
    (void)state;
    SAME_START(zes_freq_properties_t);
    SAME_START(zes_engine_properties_t);
    SAME_START(zes_mem_properties_t);
    SAME_START(zes_temp_properties_t);
    SAME_MEMBER(zero_sensor_properties, memory_location, zes_mem_properties_t, location);
    SAME_MEMBER(zero_sensor_properties, memory_bytes, zes_mem_properties_t, physicalSize);
    SAME_SIZE(zero_power_properties, zes_power_properties_t);
    SAME_HEADER(zero_power_properties, zes_power_properties_t);
    SAME_MEMBER(zero_power_properties, place.is_on_tile, zes_power_properties_t, onSubdevice);
    SAME_MEMBER(zero_power_properties, place.tile, zes_power_properties_t, subdeviceId);
    SAME_SIZE(zero_power_domain, zes_power_ext_properties_t);
    SAME_HEADER(zero_power_domain, zes_power_ext_properties_t);
    SAME_MEMBER(zero_power_domain, domain, zes_power_ext_properties_t, domain);
    assert_int_equal(offsetof(struct zero_power_domain, default_limit),
                     offsetof(zes_power_ext_properties_t, defaultLimit));
}

static void readings_have_the_same_layout(void **state)
{
    (void)state;
    SAME_SIZE(zero_clock_state, zes_freq_state_t);
    SAME_HEADER(zero_clock_state, zes_freq_state_t);
    SAME_MEMBER(zero_clock_state, actual_mhz, zes_freq_state_t, actual);
    SAME_MEMBER(zero_clock_state, throttle_reasons, zes_freq_state_t, throttleReasons);
    SAME_SIZE(zero_memory_state, zes_mem_state_t);
    SAME_HEADER(zero_memory_state, zes_mem_state_t);
    SAME_MEMBER(zero_memory_state, free_bytes, zes_mem_state_t, free);
    SAME_MEMBER(zero_memory_state, usable_bytes, zes_mem_state_t, size);
    SAME_SIZE(zero_bandwidth, zes_mem_bandwidth_t);
    SAME_MEMBER(zero_bandwidth, read_bytes, zes_mem_bandwidth_t, readCounter);
    SAME_MEMBER(zero_bandwidth, written_bytes, zes_mem_bandwidth_t, writeCounter);
    SAME_MEMBER(zero_bandwidth, peak_bytes_per_second, zes_mem_bandwidth_t, maxBandwidth);
    SAME_MEMBER(zero_bandwidth, time_us, zes_mem_bandwidth_t, timestamp);
    SAME_SIZE(zero_counter, zes_engine_stats_t);
    SAME_MEMBER(zero_counter, count, zes_engine_stats_t, activeTime);
    SAME_MEMBER(zero_counter, time, zes_engine_stats_t, timestamp);
    SAME_SIZE(zero_counter, zes_power_energy_counter_t);
    SAME_MEMBER(zero_counter, count, zes_power_energy_counter_t, energy);
    SAME_MEMBER(zero_counter, time, zes_power_energy_counter_t, timestamp);
}

static void results_and_tags_are_the_same(void **state)
{
    (void)state;
    assert_int_equal(ZERO_OK, ZE_RESULT_SUCCESS);
    assert_int_equal(ZERO_DEVICE_LOST, ZE_RESULT_ERROR_DEVICE_LOST);
    assert_int_equal(ZERO_NO_MEMORY, ZE_RESULT_ERROR_OUT_OF_HOST_MEMORY);
    assert_int_equal(ZERO_NEEDS_RESET, ZE_RESULT_ERROR_DEVICE_REQUIRES_RESET);
    assert_int_equal(ZERO_LOW_POWER, ZE_RESULT_ERROR_DEVICE_IN_LOW_POWER_STATE);
    assert_int_equal(ZERO_DENIED, ZE_RESULT_ERROR_INSUFFICIENT_PERMISSIONS);
    assert_int_equal(ZERO_NOT_AVAILABLE, ZE_RESULT_ERROR_NOT_AVAILABLE);
    assert_int_equal(ZERO_DEPENDENCY_MISSING, ZE_RESULT_ERROR_DEPENDENCY_UNAVAILABLE);
    assert_int_equal(ZERO_UNINITIALISED, ZE_RESULT_ERROR_UNINITIALIZED);
    assert_int_equal(ZERO_UNSUPPORTED, ZE_RESULT_ERROR_UNSUPPORTED_FEATURE);
    assert_int_equal(ZERO_INVALID_SIZE, ZE_RESULT_ERROR_INVALID_SIZE);
    assert_int_equal(ZERO_TAG_CORE_PROPERTIES, ZE_STRUCTURE_TYPE_DEVICE_PROPERTIES);
    assert_int_equal(ZERO_TAG_DEVICE_PROPERTIES, ZES_STRUCTURE_TYPE_DEVICE_PROPERTIES);
    assert_int_equal(ZERO_TAG_PCI_PROPERTIES, ZES_STRUCTURE_TYPE_PCI_PROPERTIES);
    assert_int_equal(ZERO_TAG_ENGINE_PROPERTIES, ZES_STRUCTURE_TYPE_ENGINE_PROPERTIES);
    assert_int_equal(ZERO_TAG_CLOCK_PROPERTIES, ZES_STRUCTURE_TYPE_FREQ_PROPERTIES);
    assert_int_equal(ZERO_TAG_MEMORY_PROPERTIES, ZES_STRUCTURE_TYPE_MEM_PROPERTIES);
    assert_int_equal(ZERO_TAG_POWER_PROPERTIES, ZES_STRUCTURE_TYPE_POWER_PROPERTIES);
    assert_int_equal(ZERO_TAG_TEMPERATURE_PROPERTIES, ZES_STRUCTURE_TYPE_TEMP_PROPERTIES);
    assert_int_equal(ZERO_TAG_PROCESS, ZES_STRUCTURE_TYPE_PROCESS_STATE);
    assert_int_equal(ZERO_TAG_CLOCK_STATE, ZES_STRUCTURE_TYPE_FREQ_STATE);
    assert_int_equal(ZERO_TAG_MEMORY_STATE, ZES_STRUCTURE_TYPE_MEM_STATE);
    assert_int_equal(ZERO_TAG_POWER_DOMAIN, ZES_STRUCTURE_TYPE_POWER_EXT_PROPERTIES);
}

static void types_and_flags_are_the_same(void **state)
{
    (void)state;
    assert_int_equal(ZERO_INIT_GPUS_ONLY, ZE_INIT_FLAG_GPU_ONLY);
    assert_int_equal(ZERO_DEVICE_GPU, ZE_DEVICE_TYPE_GPU);
    assert_int_equal(ZERO_MEMORY_ON_DEVICE, ZES_MEM_LOC_DEVICE);
    assert_int_equal(ZERO_CLOCK_CORE, ZES_FREQ_DOMAIN_GPU);
    assert_int_equal(ZERO_CLOCK_MEMORY, ZES_FREQ_DOMAIN_MEMORY);
    assert_int_equal(ZERO_THROTTLE_AVERAGE_POWER, ZES_FREQ_THROTTLE_REASON_FLAG_AVE_PWR_CAP);
    assert_int_equal(ZERO_THROTTLE_BURST_POWER, ZES_FREQ_THROTTLE_REASON_FLAG_BURST_PWR_CAP);
    assert_int_equal(ZERO_THROTTLE_CURRENT, ZES_FREQ_THROTTLE_REASON_FLAG_CURRENT_LIMIT);
    assert_int_equal(ZERO_THROTTLE_HEAT_LIMIT, ZES_FREQ_THROTTLE_REASON_FLAG_THERMAL_LIMIT);
    assert_int_equal(ZERO_THROTTLE_SUPPLY_ALERT, ZES_FREQ_THROTTLE_REASON_FLAG_PSU_ALERT);
    assert_int_equal(ZERO_ENGINES_COMPUTE, ZES_ENGINE_GROUP_COMPUTE_ALL);
    assert_int_equal(ZERO_ENGINES_MEDIA, ZES_ENGINE_GROUP_MEDIA_ALL);
    assert_int_equal(ZERO_ENGINE_COMPUTE, ZES_ENGINE_GROUP_COMPUTE_SINGLE);
    assert_int_equal(ZERO_ENGINE_RENDER, ZES_ENGINE_GROUP_RENDER_SINGLE);
    assert_int_equal(ZERO_ENGINE_DECODE, ZES_ENGINE_GROUP_MEDIA_DECODE_SINGLE);
    assert_int_equal(ZERO_ENGINE_ENCODE, ZES_ENGINE_GROUP_MEDIA_ENCODE_SINGLE);
    assert_int_equal(ZERO_ENGINE_ENHANCE, ZES_ENGINE_GROUP_MEDIA_ENHANCEMENT_SINGLE);
    assert_int_equal(ZERO_ENGINES_RENDER_AND_COMPUTE, ZES_ENGINE_GROUP_3D_RENDER_COMPUTE_ALL);
    assert_int_equal(ZERO_ENGINES_RENDER, ZES_ENGINE_GROUP_RENDER_ALL);
    assert_int_equal(ZERO_POWER_UNKNOWN, ZES_POWER_DOMAIN_UNKNOWN);
    assert_int_equal(ZERO_POWER_CARD, ZES_POWER_DOMAIN_CARD);
    assert_int_equal(ZERO_POWER_PACKAGE, ZES_POWER_DOMAIN_PACKAGE);
    assert_int_equal(ZERO_POWER_STACK, ZES_POWER_DOMAIN_STACK);
    assert_int_equal(ZERO_TEMPERATURE_HOTTEST, ZES_TEMP_SENSORS_GLOBAL);
    assert_int_equal(ZERO_TEMPERATURE_CORE, ZES_TEMP_SENSORS_GPU);
    assert_int_equal(ZERO_TEMPERATURE_MEMORY, ZES_TEMP_SENSORS_MEMORY);
#ifdef ZE_API_VERSION_CURRENT_M
#if ZE_API_VERSION_CURRENT_M >= ZE_MAKE_VERSION(1, 17)
    assert_int_equal(ZERO_CLOCK_MEDIA, ZES_FREQ_DOMAIN_MEDIA);
    assert_int_equal(ZERO_ENGINE_CODEC, ZES_ENGINE_GROUP_MEDIA_CODEC_SINGLE);
    assert_int_equal(ZERO_THROTTLE_VOLTAGE, ZES_FREQ_THROTTLE_REASON_FLAG_VOLTAGE);
    assert_int_equal(ZERO_THROTTLE_HEAT, ZES_FREQ_THROTTLE_REASON_FLAG_THERMAL);
    assert_int_equal(ZERO_THROTTLE_POWER, ZES_FREQ_THROTTLE_REASON_FLAG_POWER);
#endif
#endif
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(devices_have_the_same_layout),  cmocka_unit_test(sensors_have_the_same_layout),
        cmocka_unit_test(readings_have_the_same_layout), cmocka_unit_test(results_and_tags_are_the_same),
        cmocka_unit_test(types_and_flags_are_the_same),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
#else
static void needs_the_level_zero_headers(void **state)
{
    (void)state;
    skip();
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(needs_the_level_zero_headers)};

    return cmocka_run_group_tests(tests, NULL, NULL);
}
#endif
