#include "model/source.h"

#include <stdio.h>
#include <string.h>

void finding_report(const struct finding_sink *sink, const char *source, const char *subject, const char *cause,
                    struct condition condition)
{
    const char *remedy = NULL;
    size_t length = condition.status ? reason_split(condition.reason, &remedy) : strlen(condition.reason);
    char detail[1024];

    snprintf(detail, sizeof detail, "%.*s", (int)length, condition.reason);
    sink->report(sink->data, &(struct hwtally_finding){source, subject, condition.status, cause, detail, remedy});
}
