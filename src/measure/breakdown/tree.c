/* tree.c: one tree of the regions of all ranks, in the order in which they were first seen. */
#include <stdio.h>

#include "base/text.h"
#include "measure/breakdown/sheets.h"
#include "model/results.h"

struct node {
    const char *name;
    size_t parent, first_child, last_child, next;
    size_t place;
};

struct tree {
    LIST_OF(struct node) nodes; /* the root first */
    struct map positions;
};

/* Gives 0 when memory runs out. */
static size_t find_or_add(struct tree *tree, size_t parent, const char *name, struct arena *arena)
{
    char key[32 + LIMIT_NAME_BYTES];
    size_t position = tree->nodes.count;

    snprintf(key, sizeof key, "%zu %s", parent, name);
    if (map_get_index(&tree->positions, key, &position))
        return position;
    const char *kept = arena_string(arena, key);
    if (!kept || !map_put_index(&tree->positions, arena, kept, position) ||
        !LIST_PUSH(arena, &tree->nodes, ((struct node){.name = name, .parent = parent})))
        return 0;
    struct node *above = &tree->nodes.at[parent];
    *(above->last_child ? &tree->nodes.at[above->last_child].next : &above->first_child) = position;
    above->last_child = position;
    return position;
}

/* A backslash goes before a slash or a backslash in a name, and before a name that would pass for the outside. */
static const char *path_of(const char *parent, const char *name, struct arena *arena)
{
    char *path = ARENA_NEW(arena, char, (parent ? strlen(parent) : 0) + 2 * strlen(name) + 2), *end = path;

    if (!path)
        return NULL;
    if (parent)
        end += sprintf(end, "%s/", parent);
    else if (text_equal(name, REGION_OUTSIDE))
        *end++ = '\\';
    for (; *name; name++) {
        if (*name == '/' || *name == '\\')
            *end++ = '\\';
        *end++ = *name;
    }
    return path;
}

static bool place_nodes(struct tree *tree, const char **paths, struct arena *kept)
{
    struct node *nodes = tree->nodes.at;
    size_t place = 0;

    for (size_t at = nodes[0].first_child; at;) {
        nodes[at].place = ++place;
        if (!(paths[place] = path_of(paths[nodes[nodes[at].parent].place], nodes[at].name, kept)))
            return false;
        if (nodes[at].first_child) {
            at = nodes[at].first_child;
            continue;
        }
        while (at && !nodes[at].next)
            at = nodes[at].parent;
        at = nodes[at].next;
    }
    return true;
}

size_t **tree_make(struct sheets *sheets, struct arena *scratch, struct arena *kept)
{
    size_t **places = ARENA_NEW(scratch, size_t *, sheets->count);
    struct tree tree = {0};

    if (!places || !LIST_PUSH(scratch, &tree.nodes, (struct node){0}))
        return NULL;
    for (size_t i = 0; i < sheets->count; i++) {
        const struct run *run = sheets->at[i].of.run;
        if (!(places[i] = ARENA_NEW(scratch, size_t, run->regions.count)))
            return NULL;
        for (size_t k = 0; k < run->regions.count; k++) {
            const struct recorded_region *region = &run->regions.at[k];
            places[i][k] =
                find_or_add(&tree, region->parent == NO_REGION ? 0 : places[i][region->parent], region->name, scratch);
            if (!places[i][k])
                return NULL;
        }
    }
    sheets->paths = ARENA_NEW(scratch, const char *, tree.nodes.count);
    if (!sheets->paths || !place_nodes(&tree, sheets->paths, kept))
        return NULL;
    for (size_t i = 0; i < sheets->count; i++)
        for (size_t k = 0; k < sheets->at[i].of.run->regions.count; k++)
            places[i][k] = tree.nodes.at[places[i][k]].place;
    return places;
}
