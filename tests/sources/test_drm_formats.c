/* What the kernel hands to the drm source: the ioctls, fdinfo and the binary tables, whole and mutated. */
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/text.h"
#include "sources/drm/fdinfo.h"
#include "sources/drm/gpu_metrics.h"
#include "sources/drm/intel_uapi.h"
#include "support/support.h"

#if __has_include(<libdrm/i915_drm.h>)
#include <libdrm/i915_drm.h>
#elif __has_include(<drm/i915_drm.h>)
#include <drm/i915_drm.h>
#endif
#if __has_include(<libdrm/xe_drm.h>)
#include <libdrm/xe_drm.h>
#elif __has_include(<drm/xe_drm.h>)
#include <drm/xe_drm.h>
#endif

#define SAME_SIZE(ours, theirs) assert_int_equal(sizeof(struct ours), sizeof(struct theirs))
#define SAME_PLACE(ours, our_field, theirs, their_field)                                                               \
    assert_int_equal(offsetof(struct ours, our_field), offsetof(struct theirs, their_field))
#define SAME_FIELD(ours, our_field, theirs, their_field)                                                               \
    SAME_PLACE(ours, our_field, theirs, their_field);                                                                  \
    assert_int_equal(sizeof((struct ours *)0)->our_field, sizeof((struct theirs *)0)->their_field)

static void i915_declarations_match_the_header(void **state)
{
    (void)state;
#ifdef DRM_I915_QUERY_MEMORY_REGIONS
    assert_int_equal(I915_ASK, DRM_IOCTL_I915_QUERY);
    assert_int_equal(I915_TOPIC_MEMORY, DRM_I915_QUERY_MEMORY_REGIONS);
    assert_int_equal(INTEL_MEMORY_OF_DEVICE, I915_MEMORY_CLASS_DEVICE);
    SAME_FIELD(i915_request, topic_count, drm_i915_query, num_items);
    SAME_FIELD(i915_request, topics_address, drm_i915_query, items_ptr);
    SAME_SIZE(i915_topic, drm_i915_query_item);
    SAME_FIELD(i915_topic, id, drm_i915_query_item, query_id);
    SAME_FIELD(i915_topic, length, drm_i915_query_item, length);
    SAME_FIELD(i915_topic, reply_address, drm_i915_query_item, data_ptr);
    SAME_FIELD(i915_memory_reply, count, drm_i915_query_memory_regions, num_regions);
    SAME_PLACE(i915_memory_reply, regions, drm_i915_query_memory_regions, regions);
    SAME_SIZE(i915_region, drm_i915_memory_region_info);
    SAME_FIELD(i915_region, owner, drm_i915_memory_region_info, region.memory_class);
    SAME_FIELD(i915_region, total_bytes, drm_i915_memory_region_info, probed_size);
    SAME_FIELD(i915_region, free_bytes, drm_i915_memory_region_info, unallocated_size);
#else
    skip();
#endif
}

static void xe_declarations_match_the_header(void **state)
{
    (void)state;
#ifdef DRM_IOCTL_XE_DEVICE_QUERY
    assert_int_equal(XE_ASK, DRM_IOCTL_XE_DEVICE_QUERY);
    assert_int_equal(XE_TOPIC_MEMORY, DRM_XE_DEVICE_QUERY_MEM_REGIONS);
    assert_int_equal(INTEL_MEMORY_OF_SYSTEM, DRM_XE_MEM_REGION_CLASS_SYSMEM);
    assert_int_equal(INTEL_MEMORY_OF_DEVICE, DRM_XE_MEM_REGION_CLASS_VRAM);
    SAME_FIELD(xe_request, topic, drm_xe_device_query, query);
    SAME_FIELD(xe_request, length, drm_xe_device_query, size);
    SAME_FIELD(xe_request, reply_address, drm_xe_device_query, data);
    SAME_FIELD(xe_memory_reply, count, drm_xe_query_mem_regions, num_mem_regions);
    SAME_PLACE(xe_memory_reply, regions, drm_xe_query_mem_regions, mem_regions);
    SAME_SIZE(xe_region, drm_xe_mem_region);
    SAME_FIELD(xe_region, owner, drm_xe_mem_region, mem_class);
    SAME_FIELD(xe_region, total_bytes, drm_xe_mem_region, total_size);
    SAME_FIELD(xe_region, used_bytes, drm_xe_mem_region, used);
#else
    skip();
#endif
}

static struct fdinfo parsed(const char *text)
{
    char *copy = strdup(text);
    struct fdinfo info;

    require(copy);
    fdinfo_parse(copy, &info);
    free(copy);
    return info;
}

static void longer_keys_win_and_one_size_is_taken(void **state)
{
    struct fdinfo info = parsed("drm-client-id:\t3\r\ndrm-total-cycles-vcs:\t900\ndrm-engine-capacity-vcs:\t2\n"
                                "drm-cycles-vcs:\t40\ndrm-resident-vram0:\t3 MiB\ndrm-total-vram0:\t9 MiB\n"
                                "drm-memory-vram0:\t5 MiB\ndrm-total-vram1:\t512\ndrm-memory-gtt: \t2 KiB\n"
                                "drm-shared-gtt:\t7 KiB\ndrm-resident-stolen:\t1 MiB");

    (void)state;
    require(info.has_id && info.id == 3 && !info.engines_are_garbled && !info.memory_is_garbled);
    assert_int_equal(info.engine_count, 1);
    require(info.engines[0].cycles == 40 && info.engines[0].total_cycles == 900 && info.engines[0].capacity == 2);
    assert_int_equal(info.device.bytes, 3 * 1024 * 1024 + 512);
    assert_int_equal(info.system.bytes, 2048);
    assert_int_equal(info.system.shared_bytes, 2048);
}

static void a_bad_line_spoils_only_its_kind(void **state)
{
    static const char *const engines[] = {"drm-engine-gfx:\t12",   "drm-engine-gfx:\t-1 ns",
                                          "drm-engine-gfx:\t1 ms", "drm-engine-gfx:\t18446744073709551616 ns",
                                          "drm-engine-gfx",        "drm-engine-capacity-gfx:\t0"};
    static const char *const sizes[] = {"drm-total-vram:\t1 kB", "drm-total-vram:\t1.5 MiB",
                                        "drm-total-vram:", "drm-total-vram:\t17592186044416 MiB"};

    (void)state;
    for (size_t i = 0; i < COUNT_OF(engines); i++)
        require(parsed(engines[i]).engines_are_garbled && !parsed(engines[i]).memory_is_garbled);
    for (size_t i = 0; i < COUNT_OF(sizes); i++)
        require(parsed(sizes[i]).memory_is_garbled && !parsed(sizes[i]).engines_are_garbled);
}

/* The figures are those of fdinfo/expected.json. An engine reads NAME=BUSY/CAPACITY, with @TOTAL for cycles. */
static void published_samples_give_their_figures(void **state)
{
    static const struct {
        const char *name, *pci;
        uint64_t id, device_bytes, system_bytes;
        const char *engines;
    } samples[] = {
        {"amdgpu-new", "0000:04:00.0", 30, 557494272, 23068672, "gfx=39456116802/1 "},
        {"amdgpu-old", "0000:08:00.0", 217, 2117632, 8388608, "gfx=107322799/1 "},
        {"i915-dgpu", "0000:0a:00.0", 1261, 20324352, 278528,
         "render=371387589/1 copy=0/1 video=0/2 video-enhance=0/2 compute=0/1 "},
        {"i915-igpu", "0000:00:02.0", 7, 0, 0, "render=9288864723/1 copy=2035071108/1 video=0/2 video-enhance=0/1 "},
        {"xe", "0000:03:00.0", 3, 24567808, 196608,
         "rcs=28257900/1@7655183225 bcs=0/1@7655183225 vcs=0/2@7655183225 vecs=0/2@7655183225 ccs=0/4@7655183225 "},
        {"msm", "", 7, 0, 0, "gpu=1734371319/1 "},
        {"panfrost", "", 14, 0, 37371904, "fragment=1846584880/1 vertex-tiler=71932239/1 "},
        {"v3d", "", 81, 0, 15532032, "bin=4916187/1 render=154563573/1 tfu=10574/1 csd=0/1 cache_clean=0/1 cpu=0/1 "},
    };

    (void)state;
    for (size_t i = 0; i < COUNT_OF(samples); i++) {
        char text[4096], engines[512] = "";
        snprintf(text, sizeof text, "telemetry/fdinfo/%s.txt", samples[i].name);
        require(root_read(&(struct root){.prefix = ""}, text, sizeof text, "%s", reference_file(text)));
        struct fdinfo info = parsed(text);
        for (const struct fdinfo_engine *engine = info.engines; engine < info.engines + info.engine_count; engine++)
            text_append(engines, sizeof engines, "%s=%" PRIu64 "/%" PRIu64 "%s%.0" PRIu64 " ", engine->name,
                        engine->has_ns ? engine->ns : engine->cycles, engine->capacity,
                        engine->has_total_cycles ? "@" : "", engine->total_cycles);
        assert_string_equal(engines, samples[i].engines);
        assert_string_equal(info.pci, samples[i].pci);
        assert_int_equal(info.id, samples[i].id);
        assert_int_equal(info.device.bytes, samples[i].device_bytes);
        assert_int_equal(info.system.bytes, samples[i].system_bytes);
        require(!info.engines_are_garbled && !info.memory_is_garbled);
    }
}

static size_t random_below(size_t limit)
{
    static uint64_t seed = 5;

    seed = seed * 6364136223846793005u + 1442695040888963407u;
    return (size_t)(seed >> 33) % limit;
}

static void mutated_fdinfo_stays_in_bounds(void **state)
{
    static const char *const keys[] = {"engine-", "engine-capacity-", "cycles-", "total-cycles-", "total-",
                                       "shared-", "resident-",        "memory-", "client-id",     "pdev"};
    static const char *const names[] = {"", "vram", "local", "system", "gfx", "a-name-that-is-longer-than-any-room"};
    static const char *const values[] = {"0", "7 ns", "8589934592 MiB", "18446744073709551615", "3 KiB", ""};

    (void)state;
    for (int round = 0; round < 5000; round++) {
        char text[8192] = "";
        for (size_t lines = 1 + random_below(60); lines--;)
            text_append(text, sizeof text, "drm-%s%s%.0zu:\t%s\n", keys[random_below(COUNT_OF(keys))],
                        names[random_below(COUNT_OF(names))], random_below(20), values[random_below(COUNT_OF(values))]);
        size_t length = strlen(text);
        for (size_t changes = random_below(8); changes--;)
            text[random_below(length)] = (char)random_below(256);
        struct fdinfo info = parsed(text);
        require(info.engine_count <= FDINFO_MOST_ENGINES && strlen(info.pci) < FDINFO_NAME_SIZE);
        require(info.device.shared_bytes <= info.device.bytes && info.system.shared_bytes <= info.system.bytes);
        for (size_t i = 0; i < info.engine_count; i++)
            require(info.engines_are_garbled || info.engines[i].capacity);
    }
}

static void mutated_tables_give_only_possible_numbers(void **state)
{
    static const uint16_t headers[][3] = {{80, 1, 0},  {96, 1, 1},  {104, 1, 2}, {120, 1, 3}, {288, 1, 4}, {360, 1, 5},
                                          {120, 2, 0}, {120, 2, 1}, {128, 2, 2}, {152, 2, 3}, {168, 2, 4}, {264, 3, 0}};
    size_t verdicts[GPU_METRICS_UNKNOWN_REVISION + 1] = {0};

    (void)state;
    for (int round = 0; round < 30000; round++) {
        const uint16_t *header = headers[random_below(COUNT_OF(headers))];
        uint8_t bytes[400] = {(uint8_t)header[0], (uint8_t)(header[0] >> 8), (uint8_t)header[1], (uint8_t)header[2]};
        struct gpu_answer answers[GPU_QUANTITIES] = {0};
        struct drm_question question = {GPU_BIT(GPU_QUANTITIES) - 1, answers};
        for (size_t i = 4; i < sizeof bytes; i++)
            bytes[i] = (uint8_t)(random_below(2) ? random_below(256) : 255 * random_below(2));
        if (!random_below(4))
            bytes[random_below(4)] = (uint8_t)random_below(256);
        size_t length = random_below(4) ? header[0] : 1 + random_below(sizeof bytes);
        uint8_t *table = malloc(length); /* so that a sanitizer sees a read past its end */
        require(table);
        memcpy(table, bytes, length);
        enum gpu_metrics_verdict verdict = gpu_metrics_decode(table, length, 0x744c, 1, &question);
        free(table);
        verdicts[verdict]++;
        for (size_t i = 0; i < GPU_QUANTITIES; i++) {
            require(isfinite(answers[i].value) && answers[i].value >= 0);
            require(answers[i].form == GPU_UNANSWERED ||
                    (verdict == GPU_METRICS_READ && gpu_metrics_quantities() & GPU_BIT(i)));
        }
        require(answers[GPU_BUSY].value <= 100 && answers[GPU_MEDIA_BUSY].value <= 100);
        require(answers[GPU_TEMPERATURE].value <= 250);
    }
    require(verdicts[GPU_METRICS_READ] && verdicts[GPU_METRICS_GARBLED] && verdicts[GPU_METRICS_UNKNOWN_REVISION]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(i915_declarations_match_the_header),        cmocka_unit_test(xe_declarations_match_the_header),
        cmocka_unit_test(longer_keys_win_and_one_size_is_taken),     cmocka_unit_test(a_bad_line_spoils_only_its_kind),
        cmocka_unit_test(published_samples_give_their_figures),      cmocka_unit_test(mutated_fdinfo_stays_in_bounds),
        cmocka_unit_test(mutated_tables_give_only_possible_numbers),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
