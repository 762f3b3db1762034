/* database.h: a recording's file as tables of rows. Every error names the file. */
#ifndef STORE_DATABASE_H
#define STORE_DATABASE_H

#include "store/disk.h"
#include "store/tables.h"

/* It must not move while it is open. */
struct database {
    struct disk disk;
    sqlite3 *connection;
    const char *path;
    struct hwtally_error *error;

    /* A writer's. */
    sqlite3_stmt *inserts[TABLE_COUNT];
    int64_t row_counts[TABLE_COUNT];

    /* A reader's. */
    struct arena *arena;  /* gets the texts */
    struct arena scratch; /* lasts until the file is closed */
    struct map texts;
    uint64_t allowance; /* bytes of text that a file of this size can still hold */
};

/* Call database_close after these, even if they fail. A new database is left in a transaction. */
int database_create(struct database *database, const char *path, struct hwtally_error *error);
int database_open(struct database *database, const char *path, struct arena *arena, struct hwtally_error *error);
int database_close(struct database *database);
int database_execute(struct database *database, const char *sql);
int database_prepare(struct database *database, const char *sql, sqlite3_stmt **statement);
/* The error for the call of SQLite or of the disk that has just failed. */
void database_explain(struct database *database);
PRINTF_LIKE(2) void database_report_damage(struct database *database, const char *format, ...);

#define FAIL_DATABASE(database) (database_explain(database), database_failure_code(database))
#define FAIL_DAMAGED(database, ...) (database_report_damage(database, __VA_ARGS__), (int)HWTALLY_ERROR_INVALID)

static inline int database_failure_code(const struct database *database)
{
    return database->error->code ? (int)database->error->code : HWTALLY_ERROR_SYSTEM;
}

/* ---- Writing rows ---- */

int rows_create_tables(struct database *database);
/* Adds or replaces. */
int rows_put(struct database *database, enum table_id table, int64_t id, const void *row);
/* Adds the row after the last, and its hash to *checksum. */
int rows_append(struct database *database, enum table_id table, const void *row, uint64_t *checksum);
int rows_put_keys(struct database *database, const struct recording_row *row);

/* ---- Reading rows ---- */

struct found_row {
    int64_t id;
    uint64_t hash;
    union any_row as; /* its bytes last until the next row, and its texts as long as the arena */
};

typedef int row_taker(void *data, const struct found_row *row);

/* Gives each row from `first_id` on, whose ids must follow one another. */
int rows_scan(struct database *database, enum table_id table, int64_t first_id, row_taker *take, void *data);
int rows_get_keys(struct database *database, struct recording_row *row);

#endif
