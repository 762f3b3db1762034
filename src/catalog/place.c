#include "catalog/place.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/text.h"
#include "model/label.h"

struct walk {
    struct catalog *catalog;
    struct place_visitor *visitor;
    struct hwtally_error *error;
};

static int walk_from(const struct walk *walk, struct long_name name, size_t at, struct place place);

static bool is_one_of(const char *name, const char *const *words)
{
    while (*words && !text_equal(name, *words))
        words++;
    return *words != NULL;
}

static int index_of(const struct name_level *level)
{
    if (!level->index || text_equal(level->index, "*"))
        return EVERY_ONE;
    unsigned long index = strtoul(level->index, NULL, 10);
    return index < INT_MAX ? (int)index : INT_MAX;
}

static int refuse_second(const struct walk *walk, const char *what)
{
    return FAIL(walk->error, HWTALLY_ERROR_INVALID, "Name one, or all with #*.", "the scope names %s twice", what);
}

/* Goes on with each of `numbers` that the level stands for in *number, which is a field of `place`. */
static int walk_numbers(const struct walk *walk, struct long_name name, size_t at, struct place *place, int *number,
                        const struct cpu_list *numbers, const char *remedy)
{
    *number = index_of(&name.levels[at]);
    if (*number != EVERY_ONE && !cpu_list_has(numbers, *number))
        condition_worsen(&place->absent,
                         host_condition(walk->catalog->host, HWTALLY_STATUS_NOT_COUNTED, "there is no %s %d; %s",
                                        name.levels[at].name, *number, remedy));
    else if (!numbers->count)
        condition_worsen(&place->absent, host_condition(walk->catalog->host, HWTALLY_STATUS_UNSUPPORTED,
                                                        "there is no %s; %s", name.levels[at].name, remedy));
    if (*number != EVERY_ONE || !numbers->count)
        return walk_from(walk, name, at + 1, *place);
    for (size_t i = 0; i < numbers->count; i++) {
        char text[16];
        snprintf(text, sizeof text, "%d", numbers->at[i]);
        name.levels[at].index = text;
        *number = numbers->at[i];
        TRY(walk_from(walk, name, at + 1, *place));
    }
    return 0;
}

static int walk_gpus(const struct walk *walk, struct long_name name, size_t at, struct place place)
{
    struct host *host = walk->catalog->host;
    struct arena scratch = {0};
    struct cpu_list numbers = {0};
    bool stored = true;

    catalog_device_at(walk->catalog, SIZE_MAX); /* which has the sources list their GPUs */
    for (size_t i = 0; stored && i < host->gpus.count; i++)
        stored = LIST_PUSH(&scratch, &numbers, (int)i);
    place.layout = LAYOUT_GPUS;
    int code = stored ? walk_numbers(walk, name, at, &place, &place.id, &numbers, "`hwtally doctor` lists the GPUs")
                      : FAIL_NO_MEMORY(walk->error);
    arena_free(&scratch);
    return code;
}

static int walk_from(const struct walk *walk, struct long_name name, size_t at, struct place place)
{
    static const char *const whole[] = {"host", "node", "total", NULL};
    static const char *const apart[] = {"pool", "socket", "core", "region", "kernel", NULL};
    struct host *host = walk->catalog->host;

    if (at == name.level_count)
        return walk->visitor->visit(walk->visitor, name, place);
    struct name_level *level = &name.levels[at];
    bool is_cpu = text_equal(level->name, "cpu"),
         is_gpu = is_one_of(level->name, (const char *[]){"gpu", "device", NULL});
    if ((is_cpu || is_gpu) && place.layout)
        return refuse_second(walk, "a cpu or a gpu");
    if (is_gpu)
        return walk_gpus(walk, name, at, place);
    if (is_cpu) {
        place.layout = LAYOUT_CPUS;
        return walk_numbers(walk, name, at, &place, &place.id, host_cpus(host), "`lscpu` shows those that are online");
    }
    if (is_one_of(level->name, (const char *[]){"locality", "rank", NULL})) {
        if (place.has_rank)
            return refuse_second(walk, "a rank");
        place.has_rank = true;
        return walk_numbers(walk, name, at, &place, &place.rank, host_ranks(host),
                            "each rank measures only itself, and `hwtally report` merges them");
    }
    if (text_equal(level->name, "process")) {
        if (place.has_process)
            return refuse_second(walk, "a process");
        place.has_process = true;
        place.process = index_of(level);
    } else if (text_equal(level->name, "thread") || label_is_kind(level->name, strlen(level->name))) {
        if (place.thread_kind)
            return refuse_second(walk, "a thread");
        place.thread_kind = level->name;
        place.thread = index_of(level);
    } else if (is_one_of(level->name, apart)) {
        if (!level->index || !text_equal(level->index, "default")) /* HPX's default pool is all of its workers */
            condition_worsen(&place.absent,
                             host_condition(host, HWTALLY_STATUS_UNSUPPORTED,
                                            "a name cannot pick a %s; leave that out, and see --per", level->name));
    } else if (!is_one_of(level->name, whole)) {
        return FAIL(walk->error, HWTALLY_ERROR_NOT_FOUND,
                    "Scopes are such as total, thread#N, worker-thread#N, cpu#N and locality#N, with #* for every one.",
                    "there is no scope named '%.100s'", level->name);
    } else if (index_of(level) > 0) {
        condition_worsen(&place.absent,
                         host_condition(host, HWTALLY_STATUS_NOT_COUNTED,
                                        "there is no %s %s; use 0 for the whole run, or --per host in a report",
                                        level->name, level->index));
    } else if (level->index) {
        level->index = "0";
    }
    return walk_from(walk, name, at + 1, place);
}

int place_expand(struct catalog *catalog, const struct long_name *name, struct place_visitor *visitor,
                 struct hwtally_error *error)
{
    return walk_from(&(struct walk){catalog, visitor, error}, *name, 0, (struct place){0});
}

const char *place_fill_in(const char *name, const char *kind, int number, struct arena *arena)
{
    const char *end = strchr(name, '}');

    for (const char *at = strchr(name, '{'); at && at < end; at = strchr(at + 1, '/')) {
        const char *after = at + 1 + strlen(kind);
        if (!text_starts_with(at + 1, kind) || !(text_starts_with(after, "#*") || strchr("/}", *after)))
            continue;
        return arena_format(arena, "%.*s#%d%s", (int)(after - name), name, number, after + (*after == '#' ? 2 : 0));
    }
    return name;
}
