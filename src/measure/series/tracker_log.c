/* tracker_log.c: going through the samples that a tracker has kept. */
#include <errno.h>

#include "measure/series/tracker.h"

/* It works on a copy, so that a slow reader costs no tick. */
int hwtally_tracker_log(struct hwtally_tracker *tracker,
                        void (*on_sample)(void *data, const struct hwtally_sample *sample), void *data,
                        struct hwtally_error *error)
{
    struct arena scratch = {0};
    struct history history;
    struct samples samples;

    if (!on_sample)
        return FAIL_NULL(error, __func__);
    TRY(tracker_lock(tracker, __func__, error));
    const struct request *request = &tracker->query->request;
    bool stored = history_copy(&history, &tracker->history) &&
                  samples_prepare(&samples, request, &request->recording, NULL, false, &scratch);
    pthread_mutex_unlock(&tracker->lock);
    for (size_t i = 0; stored && i < history.width; i++)
        samples.values[i] = request->rows.at[i].blank;
    for (size_t i = 0; stored && i < history.count; i++) {
        struct hwtally_sample sample = history_at(&history, i, samples.values);
        samples_set_time(&samples, sample.time);
        on_sample(data, &sample);
    }
    history_free(&history);
    arena_free(&scratch);
    return stored ? 0 : FAIL_NO_MEMORY(error);
}

struct log_writer {
    const struct format *format;
    struct output output;
    const struct results *head;
    uint64_t count;
};

static void write_logged(void *data, const struct hwtally_sample *sample)
{
    struct log_writer *writer = data;
    struct hwtally_sample renumbered = *sample;

    renumbered.number = writer->count++; /* the first one brings the header */
    writer->format->write_sample(&writer->output, writer->head, &renumbered);
}

int hwtally_tracker_write_log(struct hwtally_tracker *tracker, FILE *file, const char *format,
                              struct hwtally_error *error)
{
    if (!tracker || !file)
        return FAIL_NULL(error, __func__);
    struct series_memory series = {0};
    struct log_writer writer = {.output = {.file = file, .shows_samples = true, .series = &series},
                                .head = &tracker->head};
    TRY(tracker_find_format(format, &writer.format, error));
    int code = hwtally_tracker_log(tracker, write_logged, &writer, error);
    arena_free(&series.notes.arena);
    TRY(code);
    return fflush(file) == 0 && !ferror(file) ? 0 : tracker_fail_to_write("log", errno, error);
}
