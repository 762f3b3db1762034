#include "base/environment.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* setenv would move the array under a thread that is in getenv. We point `environ` at a longer copy instead, and keep
 * every copy, since such a thread may still be walking it. */
struct copy {
    struct copy *older;
    char **original;
    char *entries[];
};

static bool is_ours;
static atomic_bool is_showing;
static struct copy *_Atomic newest;

char **environment_for_commands(void)
{
    char **entries = __atomic_load_n(&environ, __ATOMIC_ACQUIRE);

    for (const struct copy *copy = newest; copy; copy = copy->older)
        if (entries == copy->entries)
            return copy->original;
    return entries;
}

void environment_declare_ours(void)
{
    is_ours = true;
}

bool environment_is_ours(void)
{
    return is_ours;
}

bool environment_show(const char *entry)
{
    size_t count = 0;

    if (!is_ours || !environ || atomic_exchange(&is_showing, true))
        return false;
    while (environ[count])
        count++;
    struct copy *copy = calloc(1, sizeof *copy + (count + 2) * sizeof(char *));
    if (!copy) {
        is_showing = false;
        return false;
    }
    copy->older = newest;
    copy->original = environ;
    copy->entries[0] = (char *)entry;
    memcpy(copy->entries + 1, environ, count * sizeof(char *));
    newest = copy;
    __atomic_store_n(&environ, (char **)copy->entries, __ATOMIC_RELEASE);
    return true;
}

void environment_withdraw(void)
{
    __atomic_store_n(&environ, environment_for_commands(), __ATOMIC_RELEASE);
    is_showing = false;
}
