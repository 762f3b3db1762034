/* Watches its own memory and the machine's CPUs while it works, and then prints the log and the peak. */
#include <hwtally.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static void work(void)
{
    const size_t size = 64 << 20;
    char *volatile memory = malloc(size);

    for (size_t done = 0; memory && done < size; done += size / 8) {
        memset(memory + done, 1, size / 8);
        usleep(25000);
    }
    free(memory);
}

static int track(struct hwtally_tracker *tracker, struct hwtally_error *error)
{
    struct hwtally_value initial, peak;

    if (hwtally_tracker_start(tracker, error))
        return 1;
    work();
    if (hwtally_tracker_stop(tracker, error) || hwtally_tracker_write_log(tracker, stdout, "csv", error) ||
        hwtally_tracker_extremes(tracker, "process.rss", -1, &initial, &peak, error))
        return 1;
    printf("resident memory rose from %.1f MiB to %.1f MiB\n", initial.number / (1 << 20), peak.number / (1 << 20));
    return 0;
}

int main(void)
{
    struct hwtally_tracker_options options = {.size = sizeof options, .period_ns = 20000000};
    struct hwtally *tally;
    struct hwtally_tracker *tracker = NULL;
    struct hwtally_error error;

    int failed = hwtally_open(NULL, &tally, &error) ||
                 hwtally_tracker_new(tally, "process.rss,page-faults,cpu.busy", &options, &tracker, &error) ||
                 track(tracker, &error);
    if (failed)
        fprintf(stderr, "%s\n%s\n", error.reason, error.remedy);
    hwtally_tracker_free(tracker);
    hwtally_close(tally);
    return failed;
}
