/* serve_exporter.c: from samples to what a scrape shows: each gauge's latest level, and each counter's running total.
 */
#include <math.h>
#include <stdio_ext.h>
#include <stdlib.h>

#include "base/clock.h"
#include "cli/serve.h"
#include "measure/query.h"

/* Beyond two intervals, and the longest that a sample waits for a GPU. */
#define GRACE_SECONDS 3.0
/* How long a total stands while its source has nothing new. Any longer, and it would pass for a rate of 0. */
#define STANDING_SECONDS 1.5

struct exported_row {
    struct prometheus_series *series; /* NULL for a total whose parts are shown */
    bool adds_up, may_fall;
    bool has_had_number;
    double number_time; /* of the last sample that had one */
};

static long double number_of(const struct hwtally_value *value)
{
    return value->type == HWTALLY_TYPE_UINT64 ? (long double)value->count : value->number;
}

static void add_up(struct exported_row *row, const struct hwtally_value *value, double time)
{
    static const struct condition fell = {
        HWTALLY_STATUS_UNDEFINED,
        "it is a counter, and its formula gave less than 0; give it `kind: gauge` in a catalog"};
    static const struct condition too_large = {HWTALLY_STATUS_UNDEFINED,
                                               "its total is too large for a number; scale its formula down"};
    struct prometheus_series *series = row->series;
    struct condition condition = {value->status, value->reason};
    long double change = number_of(value);
    bool is_awaiting = is_awaiting_change(condition); /* a later sample covers this one's time */

    if (is_awaiting && row->has_had_number && time - row->number_time < STANDING_SECONDS)
        return;
    if (change < 0 && !row->may_fall)
        condition = fell;
    else if (isinf((double)(series->number + change)))
        condition = too_large;
    series->condition = condition;
    if (status_has_number(condition.status)) {
        series->number += change;
        row->has_had_number = true;
        row->number_time = time;
    } else if (row->has_had_number && !is_awaiting) {
        series->gaps++;
    }
}

static void take_sample(void *data, const struct hwtally_sample *sample)
{
    struct exporter *exporter = data;
    const struct sampler *sampler = exporter->query->sampler;

    pthread_mutex_lock(&exporter->lock);
    for (size_t i = 0; i < sample->value_count; i++) {
        const struct hwtally_value *value = &sample->values[i];
        struct exported_row *row = &exporter->rows[i];
        if (row->adds_up) {
            add_up(row, value, sample->time);
        } else if (row->series) {
            row->series->condition = (struct condition){value->status, value->reason};
            row->series->number = number_of(value);
        }
    }
    exporter->page.samples++;
    exporter->page.missed_ticks += sample->missed;
    exporter->sampled_ns = sampler->first_ns + sampler->samples.latest_ns;
    pthread_mutex_unlock(&exporter->lock);
}

static bool add_row(struct exporter *exporter, const struct row *row, struct exported_row *exported)
{
    const struct compiled *compiled = &row->item->compiled;
    const char *description = row->item->selection.reference.metric->description;

    exported->adds_up = compiled->kind == HWTALLY_KIND_COUNTER;
    exported->may_fall = compiled->is_signed;
    if (!description || !*description)
        description = compiled->formula ? compiled->formula : "";
    struct prometheus_metric metric = {row->blank.metric, row->blank.unit, description,
                                       exported->adds_up && !exported->may_fall};
    exported->series = prometheus_add(&exporter->page, &metric, row->blank.scope);
    return exported->series != NULL;
}

int exporter_open(struct exporter *exporter, struct hwtally *tally, const char *metrics,
                  struct hwtally_query_options options, struct hwtally_error *error)
{
    pthread_mutex_init(&exporter->lock, NULL);
    options.size = sizeof options;
    options.on_sample = take_sample;
    options.sample_data = exporter;
    TRY(hwtally_query_new(tally, metrics, &options, &exporter->query, error));
    if (exporter->query->target.splits_threads)
        return FAIL(error, HWTALLY_ERROR_INVALID, "Leave out names and roll-ups of threads, or use `hwtally record`.",
                    "threads are told apart only when measuring ends, so they cannot be served");

    const struct request *request = &exporter->query->request;
    const struct row *rows = request->rows.at;
    exporter->page = (struct prometheus_page){.arena = &exporter->arena,
                                              .gpus = request->recording.gpus.at,
                                              .gpu_count = request->recording.gpus.count,
                                              .interval_seconds = (double)options.period_ns / 1e9};
    bool stored = (exporter->rows = ARENA_NEW(&exporter->arena, struct exported_row, request->rows.count)) != NULL;
    for (size_t i = 0; stored && i < request->rows.count; i++) {
        /* Beside its parts, a total would be counted twice by sum(). */
        bool has_parts = !rows[i].spot.layout && i + 1 < request->rows.count && rows[i + 1].item == rows[i].item;
        stored = has_parts || add_row(exporter, &rows[i], &exporter->rows[i]);
    }
    return stored ? 0 : FAIL_NO_MEMORY(error);
}

char *exporter_render(struct exporter *exporter, size_t *size)
{
    static const struct condition stalled = {
        HWTALLY_STATUS_FAILED, "sampling has stalled, so the last sample is too old to show; look for errors in dmesg"};
    struct prometheus_page *page = &exporter->page;
    char *text = NULL;
    FILE *file = open_memstream(&text, size);

    if (!file)
        return NULL;
    __fsetlocking(file, FSETLOCKING_BYCALLER);
    pthread_mutex_lock(&exporter->lock);
    uint64_t now_ns = clock_now_ns();
    page->age_seconds = now_ns > exporter->sampled_ns ? (double)(now_ns - exporter->sampled_ns) / 1e9 : 0;
    page->overall = page->age_seconds > 2 * page->interval_seconds + GRACE_SECONDS ? stalled : (struct condition){0};
    prometheus_write(page, file);
    pthread_mutex_unlock(&exporter->lock);
    bool has_failed = ferror(file);
    if (fclose(file) == 0 && !has_failed)
        return text;
    free(text);
    return NULL;
}

void exporter_close(struct exporter *exporter)
{
    hwtally_query_free(exporter->query);
    arena_free(&exporter->arena);
}
