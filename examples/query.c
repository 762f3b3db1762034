/* Measures a piece of this program with the library. Try: query ipc,page-faults,task-clock */
#include <hwtally.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

static void work(void)
{
    enum {
        BYTES = 64 << 20,
        PAGE = 4096
    };
    volatile char *memory = malloc(BYTES);

    for (size_t i = 0; memory && i < BYTES; i += PAGE)
        memory[i] = 1;
    free((void *)memory);
}

static int measure(struct hwtally_query *query, struct hwtally_error *error)
{
    do { /* once, unless the metrics need several passes */
        if (hwtally_query_begin(query, error))
            return 1;
        work();
        if (hwtally_query_end(query, error))
            return 1;
    } while (hwtally_query_passes_left(query));

    size_t count = hwtally_query_value_count(query);
    struct hwtally_value *values = calloc(count, sizeof *values);
    int failed = hwtally_query_read(query, HWTALLY_WAIT, values, count, error);
    for (size_t i = 0; !failed && i < count; i++) {
        const struct hwtally_value *value = &values[i];
        if (isnan(value->number))
            printf("%-20s %s: %s\n", value->metric, hwtally_status_name(value->status), value->reason);
        else
            printf("%-20s %g %s (%s)\n", value->metric, value->number, value->unit, hwtally_status_name(value->status));
    }
    free(values);
    return failed;
}

int main(int argc, char **argv)
{
    const char *metrics = argc > 1 ? argv[1] : "ipc,page-faults,task-clock";
    struct hwtally *tally = NULL;
    struct hwtally_query *query = NULL;
    struct hwtally_error error;

    int failed = hwtally_open(NULL, &tally, &error) || hwtally_query_new(tally, metrics, NULL, &query, &error) ||
                 measure(query, &error);
    if (failed)
        fprintf(stderr, "%s\n  %s\n", error.reason, error.remedy);
    hwtally_query_free(query);
    hwtally_close(tally);
    return failed;
}
