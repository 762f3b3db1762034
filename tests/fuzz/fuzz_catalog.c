#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const char *const requests[] = {
        "@catalog", "*.max.pct_of_peak_sustained_active", "*[1].per_cycle_in_frame", "*.pct", "@all", "B:1"};
    struct subject subject;

    subject_open(&subject, data, size);
    if (succeeded(&subject, catalog_add_text(&subject.catalog, "fuzzed", subject.text, size, &subject.error))) {
        for (size_t i = 0; i < COUNT_OF(requests); i++)
            exercise(&subject, requests[i]);
    } else {
        insist(!subject.catalog.user.metrics.count && !subject.catalog.devices.count, "a refused file adds nothing");
    }
    subject_close(&subject);
    return 0;
}
