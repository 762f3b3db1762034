#include "base/text.h"
#include "counters.h"
#include "model/name.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct subject subject;
    struct long_name name;

    subject_open(&subject, data, size);
    if (succeeded(&subject, long_name_parse(subject.text, &subject.host.arena, &name, &subject.error))) {
        size_t prefix = text_starts_with(subject.text, "/counters/") ? strlen("/counters") : 0;
        insist(text_equal(long_name_format(&name, &subject.host.arena), subject.text + prefix),
               "a long form prints back the same");
    }
    add_counters(&subject);
    exercise(&subject, subject.text);
    subject_close(&subject);
    return 0;
}
