#include "inject/nvtx_ranges.h"

#include <errno.h>
#include <limits.h>
#include <pthread.h>
#include <string.h>
#include <sys/mman.h>

#include "hwtally.h"
#include "model/limits.h"

enum {
    FIRST_NAMES_SIZE = 4096
};

struct range {
    const char *domain;
    uint64_t level, token;
    size_t name_size;
};

struct open_domain {
    const char *domain;
    uint64_t depth; /* which goes on counting past the ranges that are kept */
};

struct ranges {
    size_t count, domain_count;
    char *names; /* of the ranges, one after another */
    size_t names_used, names_size;
    struct range at[LIMIT_REGION_DEPTH];
    struct open_domain domains[LIMIT_REGION_DEPTH];
};

static pthread_key_t ranges_key;
static bool has_key;

/* ---- Memory ---- */

/* With all its pages there, since a fault of ours would be counted as a region's. */
static void *map_memory(size_t size)
{
    int saved_errno = errno;
    void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);

    errno = saved_errno;
    return memory == MAP_FAILED ? NULL : memory;
}

static void free_ranges(void *state)
{
    struct ranges *ranges = state;

    if (ranges->names)
        munmap(ranges->names, ranges->names_size);
    munmap(ranges, sizeof *ranges);
}

static void make_key(void)
{
    has_key = pthread_key_create(&ranges_key, free_ranges) == 0;
}

bool nvtx_ranges_prepare(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;

    return pthread_once(&once, make_key) == 0 && has_key;
}

static struct ranges *own_ranges(void)
{
    struct ranges *ranges = pthread_getspecific(ranges_key);

    if (ranges || !(ranges = map_memory(sizeof *ranges)) || pthread_setspecific(ranges_key, ranges) == 0)
        return ranges;
    free_ranges(ranges);
    return NULL;
}

static bool make_room_for_name(struct ranges *ranges, size_t size)
{
    size_t wider_size = 2 * (ranges->names_used + size) + FIRST_NAMES_SIZE;

    if (ranges->names && ranges->names_used + size <= ranges->names_size)
        return true;
    char *wider = map_memory(wider_size);
    if (!wider)
        return false;
    if (ranges->names) {
        memcpy(wider, ranges->names, ranges->names_used);
        munmap(ranges->names, ranges->names_size);
    }
    ranges->names = wider;
    ranges->names_size = wider_size;
    return true;
}

/* ---- Push and pop ---- */

static struct open_domain *find_domain(struct ranges *ranges, const char *domain)
{
    for (size_t i = 0; i < ranges->domain_count; i++)
        if (ranges->domains[i].domain == domain)
            return &ranges->domains[i];
    return NULL;
}

/* Writes "domain:name" after the names that are in use, and gives its size; or 0. */
static size_t write_name(struct ranges *ranges, const char *domain, struct nvtx_text name)
{
    size_t prefix = domain ? strlen(domain) + 1 : 0, length = nvtx_text_write(name, NULL);

    if (!length) {
        name = (struct nvtx_text){NVTX_TEXT_NARROW, "(unnamed)"};
        length = nvtx_text_write(name, NULL);
    }
    if (!make_room_for_name(ranges, prefix + length + 1))
        return 0;
    char *text = ranges->names + ranges->names_used;
    if (domain)
        *stpcpy(text, domain) = ':';
    nvtx_text_write(name, text + prefix);
    text[prefix + length] = '\0';
    return prefix + length + 1;
}

static void enter(struct ranges *ranges, const char *domain, uint64_t level, struct nvtx_text name)
{
    size_t size = write_name(ranges, domain, name);

    if (!size)
        return;
    const char *text = ranges->names + ranges->names_used;
    if (ranges->count == LIMIT_REGION_DEPTH) { /* too deep to be a region, which the report then says */
        hwtally_region_leave(hwtally_region_enter(text));
        return;
    }
    struct range *range = &ranges->at[ranges->count++];
    *range = (struct range){.domain = domain, .level = level, .name_size = size};
    ranges->names_used += size;
    range->token = hwtally_region_enter(text);
}

static int as_result(uint64_t level)
{
    return level < INT_MAX ? (int)level : INT_MAX;
}

int nvtx_ranges_push(const char *domain, struct nvtx_text name)
{
    struct ranges *ranges = own_ranges();
    struct open_domain *open = ranges ? find_domain(ranges, domain) : NULL;

    if (!open && (!ranges || ranges->domain_count == LIMIT_REGION_DEPTH))
        return -1;
    if (!open) {
        open = &ranges->domains[ranges->domain_count++];
        *open = (struct open_domain){domain, 0};
    }
    uint64_t level = open->depth++;
    enter(ranges, domain, level, name);
    return as_result(level);
}

/* Later ranges, of other domains, outlive it. Their regions end with its own, and begin again outside it. */
static void leave(struct ranges *ranges, struct range *range)
{
    struct range *end = ranges->at + ranges->count--;
    size_t later_names = 0;

    for (const struct range *later = end - 1; later > range; later--) {
        hwtally_region_leave(later->token);
        later_names += later->name_size;
    }
    hwtally_region_leave(range->token);
    ranges->names_used -= range->name_size;
    char *name = ranges->names + ranges->names_used - later_names;
    memmove(name, name + range->name_size, later_names);
    for (; range + 1 < end; range++) {
        *range = range[1];
        range->token = hwtally_region_enter(name);
        name += range->name_size;
    }
}

int nvtx_ranges_pop(const char *domain)
{
    struct ranges *ranges = pthread_getspecific(ranges_key);
    struct open_domain *open = ranges ? find_domain(ranges, domain) : NULL;

    if (!open) {
        hwtally_region_end("(NVTX pop)"); /* it matches no region, which the report then says */
        return -1;
    }
    uint64_t level = --open->depth;
    size_t after = ranges->count;
    if (!level)
        *open = ranges->domains[--ranges->domain_count];
    while (after && ranges->at[after - 1].domain != domain)
        after--;
    if (after && ranges->at[after - 1].level == level)
        leave(ranges, &ranges->at[after - 1]);
    return as_result(level);
}
