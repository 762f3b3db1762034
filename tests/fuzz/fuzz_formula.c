#include "counters.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct subject subject;

    subject_open(&subject, data, size);
    if (succeeded(&subject, catalog_define(&subject.catalog, "x", subject.text, NULL, &subject.error))) {
        add_counters(&subject);
        exercise(&subject, "x,x.max,x[1],x.avg.per_second");
    }
    succeeded(&subject, catalog_define(&subject.catalog, "y", "1", subject.text, &subject.error));
    exercise(&subject, "y*");
    subject_close(&subject);
    return 0;
}
