/* own.c: what a region has of its own, and what lies outside all regions. Each is a whole less the regions just within
 * it, so together they add up to the total. */
#include "measure/breakdown/sheets.h"

const struct condition regions_never_written = {
    HWTALLY_STATUS_NOT_COUNTED, "the recording has no end, where its regions would be; let hwtally finish"};

static bool copy_entry(struct entry *copy, struct entry entry, const struct recording *recording, struct arena *arena)
{
    *copy = (struct entry){entry.thread, entry.region,
                           arena_copy(arena, entry.timings, recording->pass_count, sizeof(struct timing)),
                           arena_copy(arena, entry.amounts, recording->amount_count, sizeof(struct amount))};
    return copy->timings && copy->amounts;
}

static uint64_t less(uint64_t whole, uint64_t part)
{
    return whole > part ? whole - part : 0;
}

static void subtract_amounts(struct entry *whole, const struct entry *part, const struct recording *recording)
{
    static const struct condition counted_twice = {
        HWTALLY_STATUS_UNDEFINED, "regions that were open at once on different threads count the same events, so what "
                                  "lies around them is not known; use --region-scope thread"};

    for (const struct recorded_channel *channel = recording->channels.at;
         channel < recording->channels.at + recording->channels.count; channel++) {
        struct amount *amount = &whole->amounts[channel->first];
        const struct amount *other = &part->amounts[channel->first];
        struct condition timing = part->timings[channel->pass].condition;
        if (channel->layout != LAYOUT_THREADS || !status_has_number(timing.status))
            continue;
        amount->count -= other->count; /* it may wrap, which settle() sees */
        amount->running_ns = less(amount->running_ns, other->running_ns);
        amount->missed_ns = less(amount->missed_ns, other->missed_ns);
        amount->half_width = 0;
        if (timing.status && status_has_number(amount->condition.status))
            amount->condition = timing;
        condition_worsen(&amount->condition, other->condition);
        if (part->timings[channel->pass].overlaps)
            condition_worsen(&amount->condition, counted_twice);
    }
}

static void subtract_times(struct entry *whole, const struct entry *part, const struct recording *recording)
{
    for (unsigned pass = 0; pass < recording->pass_count; pass++) {
        if (!status_has_number(part->timings[pass].condition.status))
            continue;
        whole->timings[pass].ns = less(whole->timings[pass].ns, part->timings[pass].ns);
        condition_worsen(&whole->timings[pass].condition, part->timings[pass].condition);
    }
}

/* Two clocks never agree to the nanosecond, so a little less than nothing is nothing. */
static void settle(struct member *member)
{
    static const struct condition overlap = {
        HWTALLY_STATUS_UNDEFINED, "the regions within it counted more than it did, as those do that overlap in time on "
                                  "several threads; use --region-scope thread"};
    const struct recording *recording = member->sheet->of.recording;

    for (size_t i = 0; i < recording->amount_count; i++) {
        struct amount *own = &member->own.amounts[i];
        uint64_t all = member->all.amounts[i].count;
        if (own->count <= all)
            continue;
        if (0 - own->count > all / 50 + 2)
            condition_worsen(&own->condition, overlap);
        own->count = 0;
    }
}

/* When regions count the process, whichever thread left a region last holds its counts. One member gets them all. */
static void move_amounts(struct member *from, struct member *to)
{
    const struct recording *recording = from->sheet->of.recording;

    for (size_t i = 0; i < recording->amount_count; i++) {
        struct amount *amount = &to->all.amounts[i], *other = &from->all.amounts[i];
        amount->count += other->count;
        amount->running_ns += other->running_ns;
        amount->missed_ns += other->missed_ns;
        condition_worsen(&amount->condition, other->condition);
        *other = (struct amount){.condition = other->condition};
    }
}

/* The members of one rank, and the latest that each of its regions had. */
struct rank_members {
    struct member *rank, *threads, *regions;
    size_t thread_count, region_count;
    struct member **latest;
};

static bool gather_by_process(struct rank_members *of, struct arena *arena)
{
    for (struct member *member = of->regions; member < of->regions + of->region_count; member++) {
        struct member **first = &of->latest[member->all.region];
        if (!copy_entry(&member->all, member->all, member->sheet->of.recording, arena))
            return false;
        if (*first && (*first)->thread->process == member->thread->process)
            move_amounts(member, *first);
        else
            *first = member;
    }
    return true;
}

/* The other members' zeros must not pass for a part of what has no number. */
static void share_conditions(struct rank_members *of)
{
    const struct rank_run *rank = &of->rank->sheet->of;

    for (size_t i = 0; i < rank->run->regions.count; i++)
        of->latest[i] = NULL;
    for (struct member *member = of->regions; member < of->regions + of->region_count; member++) {
        struct member **first = &of->latest[member->all.region];
        if (!*first || (*first)->thread->process != member->thread->process)
            *first = member;
        for (size_t i = 0; i < rank->recording->amount_count; i++) {
            member->all.amounts[i].condition = (*first)->all.amounts[i].condition;
            member->own.amounts[i].condition = (*first)->own.amounts[i].condition;
        }
    }
}

static bool is_same_scope(const struct member *member, const struct member *other, bool by_process)
{
    return other && (by_process ? other->thread->process == member->thread->process : other->thread == member->thread);
}

/* A parent comes before its children, so it is the first or the latest member that its region had. */
static void subtract_children(struct rank_members *of, struct member **holders, struct member **thread_members)
{
    const struct rank_run *rank = &of->rank->sheet->of;
    bool by_process = rank->recording->regions_count_process;

    for (struct member *member = of->regions; member < of->regions + of->region_count; member++) {
        int32_t parent = rank->run->regions.at[member->all.region].parent;
        struct member *above = parent == NO_REGION ? thread_members[member->all.thread] : of->latest[parent];
        struct member *holder = parent == NO_REGION ? above : holders[parent];
        of->latest[member->all.region] = member;
        if (!is_same_scope(member, holders[member->all.region], by_process))
            holders[member->all.region] = member;
        if (is_same_scope(member, above, false))
            subtract_times(&above->own, &member->all, rank->recording);
        if (parent == NO_REGION)
            subtract_amounts(&of->rank->own, &member->all, rank->recording);
        if (parent == NO_REGION && by_process)
            continue;
        if (is_same_scope(member, holder, by_process))
            subtract_amounts(&holder->own, &member->all, rank->recording);
    }
}

/* As ever, it is the longest of the threads'. One whose life is not known is taken to have been there throughout. */
static void find_time_outside(struct rank_members *of)
{
    for (unsigned pass = 0; pass < of->rank->sheet->of.recording->pass_count; pass++) {
        struct timing *outside = &of->rank->own.timings[pass], longest = {0};
        for (const struct member *thread = of->threads; thread < of->threads + of->thread_count; thread++) {
            const struct timing *all = &thread->all.timings[pass];
            struct timing own = thread->own.timings[pass];
            if (all->condition.status)
                own = (struct timing){.ns = less(outside->ns, less(all->ns, own.ns))};
            if (status_has_number(all->condition.status) && own.ns >= longest.ns)
                longest = own;
        }
        if (!of->rank->sheet->of.run->is_finished)
            outside->condition = regions_never_written;
        if (of->thread_count && status_has_number(outside->condition.status))
            *outside = (struct timing){.ns = longest.ns, .condition = longest.condition};
    }
}

static bool for_each_member(struct rank_members *of, bool (*visit)(struct member *, struct arena *),
                            struct arena *arena)
{
    bool stored = visit(of->rank, arena);

    for (size_t i = 0; stored && i < of->thread_count + of->region_count; i++)
        stored = visit(i < of->thread_count ? &of->threads[i] : &of->regions[i - of->thread_count], arena);
    return stored;
}

static bool start_own(struct member *member, struct arena *arena)
{
    return copy_entry(&member->own, member->all, member->sheet->of.recording, arena);
}

static bool finish_own(struct member *member, struct arena *arena)
{
    (void)arena;
    settle(member);
    return true;
}

static bool find_for_rank(struct rank_members *of, struct arena *arena)
{
    const struct rank_run *rank = &of->rank->sheet->of;
    struct member **holders = ARENA_NEW(arena, struct member *, rank->run->regions.count);
    struct member **thread_members = ARENA_NEW(arena, struct member *, rank->run->threads.count);

    of->latest = ARENA_NEW(arena, struct member *, rank->run->regions.count);
    if (!holders || !thread_members || !of->latest ||
        (rank->recording->regions_count_process && !gather_by_process(of, arena)) ||
        !for_each_member(of, start_own, arena))
        return false;
    for (size_t i = 0; i < of->thread_count; i++)
        thread_members[of->threads[i].all.thread] = &of->threads[i];
    subtract_children(of, holders, thread_members);
    find_time_outside(of);
    for_each_member(of, finish_own, arena);
    if (rank->recording->regions_count_process)
        share_conditions(of);
    return true;
}

static size_t count_of_sheet(const struct members *members, size_t first, const struct sheet *sheet)
{
    size_t end = first;

    while (end < members->count && members->at[end].sheet == sheet)
        end++;
    return end - first;
}

bool own_counts_find(struct sheets *sheets, struct arena *arena)
{
    for (size_t i = 0, thread = 0, region = 0; i < sheets->count; i++) {
        struct rank_members of = {.rank = &sheets->ranks.at[i],
                                  .threads = sheets->threads.at + thread,
                                  .regions = sheets->regions.at + region,
                                  .thread_count = count_of_sheet(&sheets->threads, thread, &sheets->at[i]),
                                  .region_count = count_of_sheet(&sheets->regions, region, &sheets->at[i])};
        if (!find_for_rank(&of, arena))
            return false;
        thread += of.thread_count;
        region += of.region_count;
    }
    return true;
}
