/* measure_self SCENARIO FLAGS METRICS LENGTH...: measures loops of known length with the library. Each result is one
 * line of JSON, an object of values by metric. */
#include <hwtally.h>
#include <inttypes.h>
#include <math.h>
#include <string.h>
#include <sys/wait.h>

#include "known.h"

enum {
    MOST_VALUES = 32,
    MOST_LENGTHS = 32
};

static struct hwtally *tally;
static struct hwtally_error error;
static struct hwtally_query_options options = {.size = sizeof options};
static struct hwtally_value values[MOST_VALUES];
static const char *metrics;
static uint64_t lengths[MOST_LENGTHS + 1];

static void check(int code)
{
    if (code) {
        fprintf(stderr, "%s\n  %s\n", error.reason, error.remedy);
        exit(1);
    }
}

static void print_values(const struct hwtally_query *query)
{
    for (size_t i = 0; i < hwtally_query_value_count(query); i++) {
        const struct hwtally_value *value = &values[i];
        printf("%c\"%s\": {\"status\": \"%s\", \"reason\": \"%s\", \"coverage\": %g, \"value\": ", i ? ',' : '{',
               value->metric, hwtally_status_name(value->status), value->reason ? value->reason : "",
               isnan(value->coverage) ? 0 : value->coverage);
        printf(isnan(value->number) ? "null}" : "%.17g}", value->number);
    }
    puts("}");
    fflush(stdout);
}

static void print_result(struct hwtally_query *query)
{
    check(hwtally_query_read(query, HWTALLY_WAIT, values, hwtally_query_value_count(query), &error));
    print_values(query);
}

/* Not inlined, so that every loop has the same instructions around it. */
__attribute__((noinline)) static void measure(struct hwtally_query *query, void (*work)(uint64_t), uint64_t length)
{
    do {
        check(hwtally_query_begin(query, &error));
        work(length);
        check(hwtally_query_end(query, &error));
    } while (hwtally_query_passes_left(query));
}

/* It has been used once, so its counters are open and its pages are there. */
static struct hwtally_query *new_query(void)
{
    struct hwtally_query *query;

    check(hwtally_query_new(tally, metrics, &options, &query, &error));
    require(hwtally_query_value_count(query) <= MOST_VALUES, "too many metrics");
    measure(query, run_instructions, 2);
    return query;
}

static void measure_each(struct hwtally_query *query, void (*work)(uint64_t))
{
    for (const uint64_t *length = lengths; *length; length++) {
        measure(query, work, *length);
        print_result(query);
    }
}

static void wait_for(pid_t child)
{
    int status = 0;

    require(child > 0 && waitpid(child, &status, 0) == child && status == 0, "the child");
}

static void loops(struct hwtally_query *query)
{
    measure_each(query, run_instructions);
}

/* Half of the loop, a child that counts a loop of its own on the same CPU and slots, and the other half. */
static void run_around_a_child(uint64_t length)
{
    run_instructions(length / 2);
    pid_t child = fork();
    if (child == 0) {
        measure(new_query(), run_instructions, 3 * length);
        _exit(0);
    }
    wait_for(child);
    run_instructions(length / 2);
}

static void switches(struct hwtally_query *query)
{
    measure_each(query, run_around_a_child);
}

/* The child uses the parent's query, and then the parent does. */
static void forks(struct hwtally_query *query)
{
    pid_t child = fork();

    if (child == 0) {
        loops(query);
        hwtally_query_free(query);
        _exit(0);
    }
    wait_for(child);
    loops(query);
}

/* The first length before, the second inside and the third after an inner query. The outer result comes first. */
static void nested(struct hwtally_query *outer)
{
    struct hwtally_query *inner = new_query();

    check(hwtally_query_begin(outer, &error));
    run_instructions(lengths[0]);
    measure(inner, run_instructions, lengths[1]);
    run_instructions(lengths[2]);
    check(hwtally_query_end(outer, &error));
    print_result(outer);
    print_result(inner);
    hwtally_query_free(inner);
}

static void plan_and_run(uint64_t length)
{
    struct hwtally_query *other;

    check(hwtally_query_new(tally, metrics, &options, &other, &error));
    hwtally_query_free(other);
    run_instructions(length);
}

static void planning(struct hwtally_query *query)
{
    measure_each(query, plan_and_run);
}

/* Laps of the first length, as many as the second says: the shortest, the longest, and the whole. */
static void laps(struct hwtally_query *query)
{
    struct hwtally_value ends[2] = {{.number = INFINITY}, {.number = -INFINITY}};

    check(hwtally_query_begin(query, &error));
    for (uint64_t lap = 0; lap < lengths[1]; lap++) {
        run_instructions(lengths[0]);
        check(hwtally_query_lap(query, values, 1, &error));
        ends[0] = values->number >= ends[0].number ? ends[0] : *values;
        ends[1] = values->number <= ends[1].number ? ends[1] : *values;
    }
    check(hwtally_query_end(query, &error));
    for (size_t i = 0; i < 2; i++) {
        *values = ends[i];
        print_values(query);
    }
    print_result(query);
}

static const struct scenario {
    const char *name;
    void (*run)(struct hwtally_query *query);
} scenarios[] = {{"loops", loops}, {"switches", switches}, {"forks", forks}, {"nested", nested},
                 {"laps", laps},   {"planning", planning}, {NULL, NULL}};

int main(int argc, char **argv)
{
    const struct scenario *scenario = scenarios;

    require(argc > 4 && argc <= 4 + MOST_LENGTHS, "usage: measure_self SCENARIO FLAGS METRICS LENGTH...");
    while (scenario->name && strcmp(scenario->name, argv[1]) != 0)
        scenario++;
    require(scenario->name != NULL, "no such scenario");
    options.flags = strtoull(argv[2], NULL, 0);
    metrics = argv[3];
    for (int i = 4; i < argc; i++)
        lengths[i - 4] = strtoull(argv[i], NULL, 10);
    check(hwtally_open(NULL, &tally, &error));
    struct hwtally_query *query = new_query();
    scenario->run(query);
    hwtally_query_free(query);
    hwtally_close(tally);
    return 0;
}
