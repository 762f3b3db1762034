#include "output/output.h"

#include <inttypes.h>
#include <math.h>

#include "base/text.h"

const char *number_text(double number, char text[NUMBER_TEXT_SIZE])
{
    text[0] = '\0';
    if (isfinite(number))
        snprintf(text, NUMBER_TEXT_SIZE, "%.15g", number == 0 ? 0 : number);
    return text;
}

const char *value_text(const struct hwtally_value *value, char text[NUMBER_TEXT_SIZE])
{
    if (value->type != HWTALLY_TYPE_UINT64)
        return number_text(value->number, text);
    snprintf(text, NUMBER_TEXT_SIZE, "%" PRIu64, value->count);
    return text;
}

const char *sampling_name(unsigned sampling)
{
    static const char *const names[] = {"none", "span", "stream", "both"};

    return names[sampling & (HWTALLY_SAMPLING_SPAN | HWTALLY_SAMPLING_STREAM)];
}

const struct hwtally_value *results_statistic(const struct results *results, size_t index, const char *statistic)
{
    while (++index < results->value_count && results->values[index].statistic)
        if (text_equal(results->values[index].statistic, statistic))
            return &results->values[index];
    return NULL;
}
