/* write.c: a writer's life, and when its ticks reach the file. */
#include <stdlib.h>

#include "base/clock.h"
#include "base/text.h"
#include "store/hwt.h"
#include "store/writer.h"

enum {
    BLOCK_BYTES = 32 * 1024,
    REASON_BYTES = 128 * 1024, /* kept in memory; past that they are forgotten, and stored again if they come back */
};

/* A second, less room for a tick that is late. */
#define LONGEST_WAIT_NS (800 * NS_PER_MS)

int writer_condition_id(struct hwt_writer *writer, struct condition condition, int64_t *id)
{
    struct database *database = &writer->database;
    size_t index = 0;

    if (condition.status != HWTALLY_STATUS_OK) {
        struct map *ids = &writer->condition_ids[condition.status];
        struct condition_row row = {.condition = condition};
        if (!row.condition.reason || !*row.condition.reason)
            row.condition.reason = "no reason was recorded";
        if (!map_get_index(ids, row.condition.reason, &index)) {
            const char *key = arena_string(&writer->reasons, row.condition.reason);
            index = (size_t)database->row_counts[TABLE_CONDITIONS];
            if (!key || !map_put_index(ids, &writer->reasons, key, index))
                return FAIL_NO_MEMORY(database->error);
            TRY(rows_append(database, TABLE_CONDITIONS, &row, &row.checksum));
        }
    }
    *id = (int64_t)index;
    return 0;
}

static int find_tick_conditions(struct hwt_writer *writer, const struct tick *tick)
{
    size_t count = writer->recording->amount_count;

    if (writer->reasons.reserved > REASON_BYTES + count * 512) {
        arena_free(&writer->reasons);
        memset(writer->condition_ids, 0, sizeof writer->condition_ids);
        memset(writer->latest_conditions, 0, count * sizeof *writer->latest_conditions);
        memset(writer->latest_condition_ids, 0, count * sizeof *writer->latest_condition_ids);
    }
    for (size_t i = 0; i < count; i++) {
        struct condition now = tick->amounts[i].condition, *latest = &writer->latest_conditions[i];
        const char *reason = now.reason ? now.reason : "";
        int64_t id;
        if (now.status == latest->status && (now.status == HWTALLY_STATUS_OK || text_equal(reason, latest->reason)))
            continue;
        TRY(writer_condition_id(writer, now, &id));
        writer->latest_condition_ids[i] = (uint64_t)id;
        *latest = (struct condition){now.status, now.status ? arena_string(&writer->reasons, reason) : ""};
        if (!latest->reason)
            return FAIL_NO_MEMORY(writer->database.error);
    }
    return 0;
}

static int publish(struct hwt_writer *writer)
{
    return disk_publish(&writer->database.disk) ? 0 : FAIL_DATABASE(&writer->database);
}

static int flush_ticks(struct hwt_writer *writer)
{
    if (!writer->block.tick_count)
        return 0;
    TRY(rows_append(&writer->database, TABLE_SAMPLES, &writer->block, &writer->block.checksum));
    writer->block = (struct samples_row){0};
    return publish(writer);
}

/* Gives every run up to this one a row, as unfinished. */
static int start_run(struct hwt_writer *writer, unsigned number)
{
    if (number >= HWT_MOST_RUNS)
        return FAIL(writer->database.error, HWTALLY_ERROR_LIMIT, "Repeat the command fewer times.",
                    "cannot write %s: a recording holds at most %d runs", writer->database.path, HWT_MOST_RUNS);
    while (writer->finished.count <= number) {
        struct run_row row = {0};
        if (!LIST_PUSH(&writer->arena, &writer->finished, false))
            return FAIL_NO_MEMORY(writer->database.error);
        TRY(rows_append(&writer->database, TABLE_RUNS, &row, &row.checksum));
    }
    return 0;
}

static int add_tick(struct hwt_writer *writer, unsigned run, const struct tick *tick)
{
    struct samples_row *block = &writer->block;
    uint64_t period_ns = writer->recording->period_ns;

    if (block->run != run || block->pass != tick->pass)
        TRY(flush_ticks(writer));
    if (!block->tick_count) {
        TRY(start_run(writer, run));
        *block = (struct samples_row){
            .run = run, .pass = tick->pass, .first_ns = tick->time_ns, .ticks.at = writer->block_bytes};
        ticks_start_block(&writer->state, tick->time_ns);
    }
    TRY(find_tick_conditions(writer, tick));
    unsigned char *end =
        ticks_encode(&writer->state, tick, writer->latest_condition_ids, writer->block_bytes + block->ticks.length);
    block->ticks.length = (size_t)(end - writer->block_bytes);
    block->tick_count++;
    bool can_wait = period_ns && period_ns < LONGEST_WAIT_NS && !tick->is_last &&
                    tick->time_ns - block->first_ns < LONGEST_WAIT_NS - period_ns;
    return can_wait && block->ticks.length < BLOCK_BYTES ? 0 : flush_ticks(writer);
}

static int add_run(struct hwt_writer *writer, unsigned number, const struct run *run)
{
    if (!disk_restore(&writer->database.disk))
        return FAIL_DATABASE(&writer->database);
    TRY(flush_ticks(writer));
    TRY(database_execute(&writer->database, "BEGIN"));
    TRY(start_run(writer, number));
    if (writer->finished.at[number])
        return FAIL(writer->database.error, HWTALLY_ERROR_STATE, "Give each run a number of its own.",
                    "%s already has run %u", writer->database.path, number);
    writer->finished.at[number] = run->is_finished;
    if (run->is_finished)
        TRY(writer_put_run(writer, number, run));
    TRY(database_execute(&writer->database, "COMMIT"));
    return publish(writer);
}

static int create(struct hwt_writer *writer, const char *path)
{
    size_t count = writer->recording->amount_count;
    struct condition_row ok = {0};

    writer->slots = ARENA_NEW(&writer->arena, struct slot_traits, count);
    writer->latest_conditions = ARENA_NEW(&writer->arena, struct condition, count);
    writer->latest_condition_ids = ARENA_NEW(&writer->arena, uint64_t, count);
    writer->state =
        (struct tick_state){.amounts = ARENA_NEW(&writer->arena, struct stored_amount, count), .count = count};
    writer->block_bytes = arena_array(&writer->arena, BLOCK_BYTES + ticks_most_bytes(count), 1);
    path = arena_string(&writer->arena, path);
    if (!writer->slots || !writer->latest_conditions || !writer->latest_condition_ids || !writer->state.amounts ||
        !writer->block_bytes || !path)
        return FAIL_NO_MEMORY(&writer->failure);
    TRY(database_create(&writer->database, path, &writer->failure));
    TRY(rows_append(&writer->database, TABLE_CONDITIONS, &ok, &ok.checksum));
    TRY(writer_put_setup(writer));
    TRY(start_run(writer, 0));
    TRY(database_execute(&writer->database, "COMMIT"));
    return publish(writer);
}

static int outcome(const struct hwt_writer *writer, struct hwtally_error *error)
{
    if (writer->failure.code && error)
        *error = writer->failure;
    return (int)writer->failure.code;
}

int hwt_create(const char *path, const struct recording *recording, struct hwt_writer **result,
               struct hwtally_error *error)
{
    struct hwt_writer *writer = calloc(1, sizeof *writer);

    *result = NULL;
    if (!writer)
        return FAIL_NO_MEMORY(error);
    writer->recording = recording;
    writer->database.disk.fd = -1;
    if (create(writer, path) != 0)
        return hwt_close(writer, error);
    *result = writer;
    return 0;
}

int hwt_add_tick(struct hwt_writer *writer, unsigned run, const struct tick *tick, struct hwtally_error *error)
{
    return !writer->failure.code && add_tick(writer, run, tick) == 0 ? 0 : outcome(writer, error);
}

int hwt_add_run(struct hwt_writer *writer, unsigned number, const struct run *run, struct hwtally_error *error)
{
    return !writer->failure.code && add_run(writer, number, run) == 0 ? 0 : outcome(writer, error);
}

int hwt_close(struct hwt_writer *writer, struct hwtally_error *error)
{
    struct hwtally_error later_failure;

    if (!writer)
        return 0;
    if (writer->failure.code || flush_ticks(writer) != 0)
        writer->database.error = &later_failure;
    database_close(&writer->database);
    int code = outcome(writer, error);
    arena_free(&writer->reasons);
    arena_free(&writer->arena);
    free(writer);
    return code;
}
