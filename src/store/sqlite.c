#include "store/sqlite.h"

#include <pthread.h>

#include "base/library.h"
#include "store/hwt.h"

struct sqlite_functions sqlite;

static bool is_loaded;
static char why_not[512];

static void load(void)
{
    static const struct library_symbol symbols[] = {
#define X(name) {"sqlite3_" #name, offsetof(struct sqlite_functions, name)},
        SQLITE_FUNCTIONS(X)
#undef X
    };

    is_loaded = library_load("libsqlite3.so.0", "HWTALLY_SQLITE_LIBRARY", symbols, COUNT_OF(symbols), &sqlite, why_not,
                             sizeof why_not);
}

int hwt_check_library(struct hwtally_error *error)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;

    pthread_once(&once, load);
    if (is_loaded)
        return 0;
    return FAIL(error, HWTALLY_ERROR_SYSTEM,
                "Install SQLite (libsqlite3-0 or sqlite-libs), or name a copy in HWTALLY_SQLITE_LIBRARY.",
                "recordings need SQLite, which cannot be loaded: %s", why_not);
}
