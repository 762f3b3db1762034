#include "model/source.h"

#include <stdio.h>
#include <string.h>

void finding_report(const struct finding_sink *sink, const char *source, const char *subject, const char *cause,
                    struct condition condition)
{
    char detail[1024];

    snprintf(detail, sizeof detail, "%s", condition.reason);
    char *remedy = condition.status == HWTALLY_STATUS_OK ? NULL : strstr(detail, "; ");
    if (remedy) {
        *remedy = '\0';
        remedy += 2;
    }
    sink->report(sink->data, &(struct hwtally_finding){source, subject, condition.status, cause, detail, remedy});
}
