/* sqlite.h: SQLite's functions, loaded on first use so that a command that keeps no recording starts sooner. */
#ifndef STORE_SQLITE_H
#define STORE_SQLITE_H

#include <sqlite3.h>

/* clang-format off */
#define SQLITE_FUNCTIONS(X) \
    X(bind_blob64) X(bind_double) X(bind_int64) X(bind_null) X(bind_text) X(close) X(column_blob) X(column_bytes) \
    X(column_double) X(column_int64) X(column_text) X(column_type) X(db_config) X(errcode) X(errmsg) X(exec) \
    X(finalize) X(limit) X(open_v2) X(prepare_v2) X(reset) X(step) X(vfs_find) X(vfs_register) X(vfs_unregister)
/* clang-format on */

struct sqlite_functions {
#define X(name) __typeof__(sqlite3_##name) *(name);
    SQLITE_FUNCTIONS(X)
#undef X
};

/* Filled once hwt_check_library has succeeded. */
extern struct sqlite_functions sqlite;

#endif
