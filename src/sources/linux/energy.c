/* energy.c: turns RAPL's wrapping energy registers into totals that only grow. */
#include "base/clock.h"
#include "base/text.h"
#include "sources/linux/reader.h"

#define POWERCAP "/sys/class/powercap"
#define MOST_WATTS 1000 /* of one zone. It tells a wrap from a reset, and says how soon a second wrap could come */
#define NS_PER_UJ (1000 / MOST_WATTS)
#define UNKNOWN_WRAP_NS (60 * NS_PER_SECOND) /* the smallest ranges are 65 kJ */

enum {
    PACKAGES,
    DRAM,
    DOMAINS
};

static const struct metric metrics[DOMAINS] = {
    [PACKAGES] = {HOST_COUNTER("cpu.energy", "joules", 1e-6, "Energy that the CPU packages used, by RAPL"),
                  .has_own_clock = true},
    [DRAM] = {HOST_COUNTER("mem.energy", "joules", 1e-6, "Energy that the DRAM used, by RAPL"), .has_own_clock = true},
};

struct zone {
    struct sensor *file;
    uint64_t range_uj; /* the register returns to zero here; 0 if not known */
    uint64_t wrap_ns;  /* the least time that it can take to come round */
    uint64_t last_uj, last_ns;
};

struct domain {
    LIST_OF(struct zone) zones;
    struct condition unnamed; /* not ok if a zone that may be one of them has no name, so the sum may be short */
    uint64_t total_uj;
    struct reading given;  /* the last that had a number */
    struct condition loss; /* of energy since then */
};

static const struct condition absent[DOMAINS] = {
    [PACKAGES] = {HWTALLY_STATUS_UNSUPPORTED,
                  "the kernel shows no RAPL package in " POWERCAP ", as in most virtual machines; on an Intel or AMD "
                  "host, run `sudo modprobe intel_rapl_msr`"},
    [DRAM] = {HWTALLY_STATUS_UNSUPPORTED, "the kernel shows no RAPL zone for DRAM in " POWERCAP
                                          "; it needs a CPU that has one, as Intel's servers do"},
};
static const struct condition root_only = {
    HWTALLY_STATUS_DENIED, "only root may read RAPL's energy_uj, since it can leak secrets; where that is no concern, "
                           "run `sudo chmod a+r " POWERCAP "/intel-rapl:*/energy_uj`"};
static const struct condition was_reset = {HWTALLY_STATUS_NOT_COUNTED,
                                           "the energy register was reset, as it is by a suspend; see the next sample"};
static const struct condition too_far_apart = {
    HWTALLY_STATUS_NOT_COUNTED,
    "the energy register went unread for so long that it may have wrapped unseen; read it at least once a minute"};

static bool add_zone(struct reader *reader, struct domain *domain, const char *folder)
{
    struct zone zone = {.file = reader_add_sensor(reader, POWERCAP "/%s/energy_uj", folder),
                        .wrap_ns = UNKNOWN_WRAP_NS};
    int64_t range_uj;

    if (root_read_number(&reader->host->root, &range_uj, POWERCAP "/%s/max_energy_range_uj", folder) && range_uj > 0) {
        zone.range_uj = (uint64_t)range_uj;
        zone.wrap_ns = zone.range_uj * NS_PER_UJ > NS_PER_SECOND ? zone.range_uj * NS_PER_UJ : NS_PER_SECOND;
    }
    return zone.file && LIST_PUSH(&reader->arena, &domain->zones, zone);
}

/* `core` and `uncore` are parts of a package, `psys` holds the packages, and intel-rapl-mmio repeats one. */
static bool open_energy(struct reader *reader)
{
    struct domain *domains = reader->state;
    struct string_list folders;
    char name[64];

    root_list(&reader->host->root, &reader->arena, &folders, POWERCAP);
    for (size_t i = 0; i < folders.count; i++) {
        if (!text_starts_with(folders.at[i], "intel-rapl:"))
            continue;
        struct sensor *file = reader_add_sensor(reader, POWERCAP "/%s/name", folders.at[i]);
        if (!file)
            return false;
        bool is_inner = strchr(folders.at[i], ':') != strrchr(folders.at[i], ':');
        if (!sensor_read_text(file, name, sizeof name))
            domains[is_inner ? DRAM : PACKAGES].unnamed = sensor_condition(reader->host, file);
        sensor_close(file);
        size_t domain = text_starts_with(name, "package") ? PACKAGES : text_equal(name, "dram") ? DRAM : DOMAINS;
        if (domain < DOMAINS && reader->channels[domain] && !add_zone(reader, &domains[domain], folders.at[i]))
            return false;
    }
    return true;
}

static void advance(struct domain *domain, struct zone *zone, uint64_t now_uj, uint64_t now_ns)
{
    uint64_t gap_ns = now_ns - zone->last_ns, wrapped_uj = zone->range_uj - zone->last_uj + now_uj;

    if (!zone->last_ns)
        domain->total_uj += now_uj;
    else if (gap_ns >= zone->wrap_ns)
        domain->loss = too_far_apart;
    else if (now_uj >= zone->last_uj)
        domain->total_uj += now_uj - zone->last_uj;
    else if (zone->last_uj <= zone->range_uj && wrapped_uj <= (gap_ns + NS_PER_SECOND) / NS_PER_UJ)
        domain->total_uj += wrapped_uj;
    else
        domain->loss = was_reset;
    zone->last_uj = now_uj;
    zone->last_ns = now_ns;
}

static struct reading look(struct reader *reader, struct domain *domain)
{
    struct reading reading = {0};

    for (struct zone *zone = domain->zones.at; zone < domain->zones.at + domain->zones.count; zone++) {
        uint64_t now_uj;
        bool was_read = sensor_read_u64(zone->file, &now_uj);
        reading.running_ns = clock_now_ns();
        if (was_read)
            advance(domain, zone, now_uj, reading.running_ns);
        else
            condition_worsen(&reading.condition, zone->file->fault == SENSOR_UNREADABLE
                                                     ? root_only
                                                     : sensor_condition(reader->host, zone->file));
    }
    reading.count = domain->total_uj;
    return reading;
}

static struct reading read_domain(struct reader *reader, struct domain *domain, bool is_start)
{
    struct reading reading = look(reader, domain);

    if (reading.condition.status)
        return reading;
    if (!is_start && !domain->loss.status && reading.count == domain->given.count) {
        reading = domain->given; /* the registers move about once a millisecond, and in some virtual machines never */
        reading.condition = nothing_new;
        return reading;
    }
    domain->given = reading;
    if (!is_start)
        reading.condition = domain->loss;
    domain->loss = (struct condition){0};
    return reading;
}

static void read_energy(struct reader *reader, struct reading *readings, bool is_start)
{
    struct domain *domains = reader->state;

    for (size_t i = 0; i < DOMAINS; i++) {
        struct reading reading = {.condition = domains[i].unnamed};
        if (!reading.condition.status && domains[i].zones.count)
            reading = read_domain(reader, &domains[i], is_start);
        else if (!reading.condition.status)
            reading.condition = absent[i];
        reader_put(reader, readings, i, 0, reading);
    }
}

static uint64_t next_look_ns(const struct domain *domain, uint64_t now_ns)
{
    uint64_t next_ns = UINT64_MAX;

    for (size_t i = 0; i < domain->zones.count; i++) {
        const struct zone *zone = &domain->zones.at[i];
        uint64_t due_ns = (zone->file->fault ? now_ns : zone->last_ns) + zone->wrap_ns / 4;
        next_ns = due_ns < next_ns ? due_ns : next_ns;
    }
    return next_ns;
}

/* However long the period, no wrap goes unseen while somebody waits on the pass. */
static uint64_t tend_energy(struct reader *reader, uint64_t now_ns)
{
    struct domain *domains = reader->state;
    uint64_t next_ns = UINT64_MAX;

    for (struct domain *domain = domains; domain < domains + DOMAINS; domain++) {
        if (next_look_ns(domain, 0) <= now_ns)
            look(reader, domain);
        uint64_t due_ns = next_look_ns(domain, now_ns);
        next_ns = due_ns < next_ns ? due_ns : next_ns;
    }
    return next_ns;
}

const struct subject energy_subject = {
    .title = "CPU energy",
    .origin = "RAPL can be read in " POWERCAP,
    .cause = "no_rapl",
    .metrics = metrics,
    .metric_count = COUNT_OF(metrics),
    .state_size = DOMAINS * sizeof(struct domain),
    .open = open_energy,
    .read = read_energy,
    .tend = tend_energy,
};
