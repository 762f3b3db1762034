/* source.c: the source `linux`: what the kernel accounts for by itself, with no counter to open. */
#include <stdlib.h>
#include <unistd.h>

#include "base/text.h"
#include "sources/sources.h"

static const struct block process_block = {.name = "process", .instances = 1, .slots = SLOTS_UNLIMITED};

static const struct metric peak_rss = {
    .name = "process.rss_peak",
    .identity = "linux process.rss_peak",
    .description = "The most resident memory that the process has had since it started; of a command, that of its "
                   "largest process",
    .unit = "bytes",
    .kind = HWTALLY_KIND_GAUGE,
    .data_type = HWTALLY_TYPE_UINT64,
    .owner = OWNER_PROCESS,
    .across = ACROSS_MAX,
    .is_latest = true,
    .tasks_only = true,
    .block = &process_block,
};

struct peak_pass {
    const struct host *host;
    const struct task_totals *totals; /* of a command; else NULL */
    pid_t pid;
    size_t reading;
    uint64_t last_seen;
};

static bool read_peak(const struct host *host, pid_t pid, uint64_t *bytes)
{
    char status[4096];
    uint64_t kib;

    if (!root_read(&host->root, status, sizeof status, "/proc/%d/status", (int)pid) ||
        !text_field_u64(status, "VmHWM", &kib))
        return false;
    *bytes = kib * 1024;
    return true;
}

static void *create(struct host *host)
{
    return host;
}

static void diagnose(void *self, const struct finding_sink *sink)
{
    uint64_t bytes;

    if (read_peak(self, getpid(), &bytes))
        finding_report(sink, "linux", "process memory", NULL, (struct condition){.reason = "/proc can be read"});
    else
        finding_report(sink, "linux", "process memory", "no_procfs",
                       (struct condition){HWTALLY_STATUS_UNSUPPORTED, "/proc cannot be read; mount it"});
}

static void list(void *self, struct name_visitor *visitor)
{
    if (visitor->families & FAMILY_COMMON && !((const struct host *)self)->chip)
        visitor->visit(visitor, peak_rss.name);
}

static int find(void *self, const char *name, enum search search, struct metric *metric, bool *found,
                struct hwtally_error *error)
{
    (void)self, (void)search, (void)error;
    *found = text_equal(name, peak_rss.name);
    if (*found)
        *metric = peak_rss;
    return 0;
}

static const struct condition unreadable = {
    HWTALLY_STATUS_NOT_COUNTED,
    "the process's memory cannot be read in /proc; a kernel thread has none, or /proc is not mounted"};

static struct offer offer(void *self, const struct metric *counter, const struct target *target, bool try_it)
{
    struct offer offer = {.instances = 1, .uses_totals = target->kind == HWTALLY_TARGET_COMMAND};
    uint64_t bytes;

    (void)counter;
    if (try_it && !offer.uses_totals && !read_peak(self, getpid(), &bytes))
        offer.condition = unreadable;
    return offer;
}

static int open_pass(void *self, const struct pass_request *request, void **result, struct hwtally_error *error)
{
    const struct target *target = request->target;
    struct peak_pass *pass = *result = malloc(sizeof *pass);

    if (!pass)
        return FAIL_NO_MEMORY(error);
    *pass = (struct peak_pass){
        .host = self,
        .totals = target->kind == HWTALLY_TARGET_COMMAND ? target->totals : NULL,
        .pid = target->pid ? target->pid : getpid(),
        .reading = request->channels[0].first,
    };
    return 0;
}

static void read_pass(void *opaque, struct reading *readings, uint64_t now_ns)
{
    static const struct condition hidden = {
        HWTALLY_STATUS_NOT_COUNTED,
        "the command's peak memory stayed below that of the process that started it, which the kernel counts in; "
        "with fewer metrics and catalogs that process is smaller"};
    static const struct condition gone = {
        HWTALLY_STATUS_PARTIAL,
        "the process ended, and its last tenth of a second was not seen; start it as the command to see all of it"};
    struct peak_pass *pass = opaque;
    struct reading *reading = &readings[pass->reading];

    (void)now_ns;
    if (pass->totals && pass->totals->known)
        *reading = (struct reading){.count = pass->totals->peak_rss_bytes,
                                    .condition = pass->totals->peak_rss_bytes ? pass->totals->coverage : hidden};
    else if (read_peak(pass->host, pass->pid, &pass->last_seen))
        *reading = (struct reading){.count = pass->last_seen};
    else
        *reading = (struct reading){.count = pass->last_seen, .condition = pass->last_seen ? gone : unreadable};
}

/* A gauge is its value at the end, so there is nothing to note at the start. */
static int begin(void *pass, struct span *span, uint64_t now_ns, struct hwtally_error *error)
{
    (void)pass, (void)span, (void)now_ns, (void)error;
    return 0;
}

static void end(void *pass, struct span *span, uint64_t now_ns)
{
    read_pass(pass, span->stop, now_ns);
}

/* A process that is not our child takes its peak with it when it ends, so look now and then. */
static struct upkeep tend(void *opaque, uint64_t now_ns)
{
    enum {
        LOOK_EVERY_NS = 100000000
    };
    struct peak_pass *pass = opaque;

    if (pass->totals || !read_peak(pass->host, pass->pid, &pass->last_seen))
        return (struct upkeep){-1, UINT64_MAX};
    return (struct upkeep){-1, now_ns + LOOK_EVERY_NS};
}

const struct source linux_source = {
    .name = "linux",
    .sampling = HWTALLY_SAMPLING_SPAN,
    .create = create,
    .diagnose = diagnose,
    .list = list,
    .find = find,
    .offer = offer,
    .open = open_pass,
    .begin = begin,
    .end = end,
    .read = read_pass,
    .tend = tend,
    .close = free,
};
