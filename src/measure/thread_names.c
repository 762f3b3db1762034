#include "measure/thread_names.h"

#include <stdlib.h>
#include <unistd.h>

#include "base/text.h"
#include "measure/regions/labels.h"

struct naming {
    struct host *host;
    struct arena *arena;
    bool folds;
    struct string_list labels; /* of each thread, in order; NULL for one without */
    struct selection_list named;
    struct map seen;
};

static int list_threads(struct naming *naming, int64_t pid, struct hwtally_error *error)
{
    struct string_list tids;
    struct labels labels = {0};

    if (pid < 0 || pid > INT_MAX || !root_list(&naming->host->root, naming->arena, &tids, "/proc/%d/task", (int)pid))
        return FAIL(error, HWTALLY_ERROR_NOT_FOUND, "Check its id with `ps`.", "there is no running process %lld",
                    (long long)pid);
    int fd = labels_open((pid_t)pid);
    bool stored = labels_read(&labels, fd, naming->arena);
    if (fd >= 0)
        close(fd);
    for (size_t i = 0; stored && i < tids.count; i++)
        stored =
            LIST_PUSH(naming->arena, &naming->labels, labels_find(&labels, (pid_t)strtol(tids.at[i], NULL, 10), 0, 0));
    return stored ? 0 : FAIL_NO_MEMORY(error);
}

/* The selection's name with `level`, such as "worker-thread#3", for its thread. */
static bool add_named(struct naming *naming, struct selection selection, const char *level)
{
    const char *kind = selection.place.thread_kind, *at = strchr(selection.name, '{');

    while (!text_starts_with(at + 1, kind) || !strchr("#/}", at[1 + strlen(kind)]))
        at = strchr(at + 1, '/');
    int length = level ? (int)(naming->folds ? strcspn(level, "#") : strlen(level)) : 0;
    if (!level ||
        !(selection.name = arena_format(naming->arena, "%.*s%.*s%s%s", (int)(at + 1 - selection.name), selection.name,
                                        length, level, naming->folds ? "#*" : "", at + 1 + strcspn(at + 1, "/}"))))
        return false;
    return map_get(&naming->seen, selection.name) ||
           (map_put(&naming->seen, naming->arena, selection.name, selection.name) &&
            LIST_PUSH(naming->arena, &naming->named, selection));
}

static bool expand(struct naming *naming, struct selection selection)
{
    const struct place *place = &selection.place;
    bool is_any_kind = text_equal(place->thread_kind, "thread"), has_kind = false, has_any = false, stored = true;

    for (size_t i = 0; i < naming->labels.count; i++)
        has_kind |= label_index(naming->labels.at[i], place->thread_kind) >= 0;
    for (size_t i = 0; stored && i < naming->labels.count; i++) {
        const char *label = naming->labels.at[i];
        int index = label_pick(place->thread_kind, has_kind, label, (unsigned)i);
        if (index < 0 || (place->thread != EVERY_ONE && place->thread != index))
            continue;
        has_any = true;
        if (place->thread != EVERY_ONE)
            break;
        stored =
            add_named(naming, selection,
                      is_any_kind && label ? label : arena_format(naming->arena, "%s#%d", place->thread_kind, index));
    }
    if (has_any && place->thread == EVERY_ONE)
        return stored;
    if (!has_any)
        selection.place.absent =
            host_condition(naming->host, HWTALLY_STATUS_NOT_COUNTED,
                           "the process has no such %s now; thread#* lists those that it has", place->thread_kind);
    return LIST_PUSH(naming->arena, &naming->named, selection);
}

int thread_names_expand(struct host *host, const struct hwtally_list_options *options, struct arena *arena,
                        struct selection_list *selections, struct hwtally_error *error)
{
    struct naming naming = {.host = host, .arena = arena, .folds = options->flags & HWTALLY_LIST_FOLD_THREADS};
    bool has_threads = false;

    for (size_t i = 0; i < selections->count; i++)
        has_threads |= selections->at[i].place.thread_kind != NULL;
    if (!has_threads)
        return 0;
    TRY(list_threads(&naming, options->pid ? options->pid : getpid(), error));
    for (size_t i = 0; i < selections->count; i++)
        if (selections->at[i].place.thread_kind ? !expand(&naming, selections->at[i])
                                                : !LIST_PUSH(arena, &naming.named, selections->at[i]))
            return FAIL_NO_MEMORY(error);
    *selections = naming.named;
    return 0;
}
