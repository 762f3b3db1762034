/* groups.h: the scopes that get rows, each with the members that its values are folded from. */
#ifndef MEASURE_BREAKDOWN_GROUPS_H
#define MEASURE_BREAKDOWN_GROUPS_H

#include "measure/breakdown/sheets.h"

struct member_range {
    const struct member *const *at;
    size_t count;
};

struct scope_group {
    const struct hwtally_scope *scope;
    unsigned level; /* one of PER_HOST to PER_THREAD; 0 for everything */
    enum {
        GROUP_WHOLE,
        GROUP_REGION,
        GROUP_OUTSIDE
    } kind;
    bool lacks_regions;          /* of a rank whose hwtally did not live to write them */
    struct member_range ranks;   /* empty below a rank, and for a region */
    struct member_range threads; /* or for a region, that of each thread */
};

static inline const struct member *group_first_member(const struct scope_group *group)
{
    return group->ranks.count ? group->ranks.at[0] : group->threads.at[0];
}

struct index_range {
    size_t first, end;
};

/* Each is followed by its regions, and then by its parts. */
struct scope_groups {
    struct scope_group *at;
    size_t count, capacity;
    struct index_range *of_sheets; /* for each, the groups that lie within it */
};

enum {
    GROUP_MOST_KEYS = 10
};

/* `levels` has the keys, and whichever other levels a long form picks from. The scopes go in `kept`. */
bool groups_make(struct scope_groups *groups, const struct sheets *sheets, const struct breakdown_request *request,
                 unsigned levels, struct arena *scratch, struct arena *kept);

#endif
