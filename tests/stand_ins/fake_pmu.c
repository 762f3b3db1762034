/* fake_pmu.c: made-up PMUs, preloaded in place of libc's syscall(). Their events are opened as real software events, so
 * that the counts and times are the kernel's own. The machine's real PMUs are hidden.
 *
 * FAKE_PMU_RULES     rules separated by spaces; the first that matches is used. A rule reads TYPE[/CONFIG]=WHAT[@CPU].
 *                    TYPE is a PMU's, or * for every event. WHAT is one of
 *                      faults    page faults
 *                      clock     nanoseconds on a CPU
 *                      uncore    nanoseconds; only for a whole CPU, and in every mode
 *                      nothing   opens for anyone, and reads 0
 *                      missing   ENOENT
 *                    With @CPU the event runs on that CPU alone, as one core type's does.
 * FAKE_PMU_SLOTS     the most events in a group
 * FAKE_PMU_PARANOID  refuses what that level refuses an ordinary user, Debian's level 3 included
 * FAKE_PMU_SLOWING   if set, each read(2) of a made-up event is delayed longer than the one before
 * FAKE_PMU_LOG       a file that gets a line of JSON for each event that opened
 */
#undef _FORTIFY_SOURCE /* which has a read() of its own */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/perf_event.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    MOST_DESCRIPTORS = 4096,
    SLOTS_CONFIG = 0x400
};

struct call {
    struct perf_event_attr attr;
    int pid, cpu, group;
};

struct rule {
    const char *what;
    int cpu;
};

static struct {
    unsigned long long config;
    long pmu, events;
} leaders[MOST_DESCRIPTORS];

static long delay_us;

static long setting(const char *name, long otherwise)
{
    const char *text = getenv(name);

    return text ? strtol(text, NULL, 10) : otherwise;
}

/* A generic event goes to the PMU in the upper half of its config, or else to the first core PMU. */
static long pmu_of(const struct perf_event_attr *attr)
{
    if (attr->type != PERF_TYPE_HARDWARE && attr->type != PERF_TYPE_HW_CACHE)
        return attr->type;
    return attr->config >> 32 ? (long)(attr->config >> 32) : PERF_TYPE_RAW;
}

static bool is_kernels_own(long pmu)
{
    return pmu == PERF_TYPE_SOFTWARE || pmu == PERF_TYPE_TRACEPOINT || pmu == PERF_TYPE_BREAKPOINT;
}

static struct rule rule_for(const struct perf_event_attr *attr)
{
    for (char *at = getenv("FAKE_PMU_RULES"); at && *at; at += strspn(at, " ")) {
        bool matches = *at == '*' || strtol(at, &at, 10) == pmu_of(attr);
        if (*at == '/')
            matches &= strtoull(at + 1, &at, 0) == (attr->config & 0xffffffff);
        const char *what = at + strcspn(at, "=") + 1;
        at += strcspn(at, "@ ");
        int cpu = *at == '@' ? (int)strtol(at + 1, &at, 10) : -1;
        if (matches)
            return (struct rule){what, cpu};
    }
    return (struct rule){is_kernels_own(pmu_of(attr)) ? NULL : "missing", -1};
}

static bool says(struct rule rule, const char *what)
{
    return strncmp(rule.what, what, strlen(what)) == 0;
}

static bool is_forbidden(const struct call *call)
{
    long level = setting("FAKE_PMU_PARANOID", -1);

    return level > 2 || (level > 1 && !call->attr.exclude_kernel) || (level > 0 && call->pid == -1);
}

/* Intel's driver takes a share of the issue slots only in a group that `slots` leads. */
static bool suits_group(const struct call *call)
{
    bool is_share = call->attr.type == PERF_TYPE_RAW && (call->attr.config & ~0x700ull) == 0x8000;

    if (call->group < 0 || is_kernels_own(pmu_of(&call->attr)))
        return !is_share;
    return leaders[call->group].pmu == pmu_of(&call->attr) &&
           leaders[call->group].events < setting("FAKE_PMU_SLOTS", MOST_DESCRIPTORS) &&
           (!is_share || leaders[call->group].config == SLOTS_CONFIG);
}

/* Turns the call into one for a software event. Gives 0, or the errno that the PMU would. */
static int translate(struct call *call)
{
    struct perf_event_attr *attr = &call->attr;
    struct rule rule = rule_for(attr);

    if (is_forbidden(call))
        return EACCES;
    if (!rule.what)
        return 0;
    if (says(rule, "missing") || (rule.cpu >= 0 && call->cpu >= 0 && call->cpu != rule.cpu))
        return ENOENT;
    if (!suits_group(call) || (says(rule, "uncore") && (call->pid != -1 || attr->exclude_kernel || attr->exclude_user)))
        return EINVAL;
    attr->type = PERF_TYPE_SOFTWARE;
    attr->config = says(rule, "faults")   ? PERF_COUNT_SW_PAGE_FAULTS
                   : says(rule, "clock")  ? PERF_COUNT_SW_TASK_CLOCK
                   : says(rule, "uncore") ? PERF_COUNT_SW_CPU_CLOCK
                                          : PERF_COUNT_SW_DUMMY;
    if (says(rule, "nothing"))
        attr->exclude_kernel = 1;
    call->cpu = rule.cpu >= 0 ? rule.cpu : call->cpu;
    return 0;
}

static void note_open(const struct call *call, long fd)
{
    const struct perf_event_attr *attr = &call->attr;
    const char *path = getenv("FAKE_PMU_LOG");
    int log = path ? open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666) : -1;

    leaders[fd].config = attr->config;
    leaders[fd].pmu = pmu_of(attr);
    leaders[fd].events = 0;
    leaders[call->group < 0 ? fd : call->group].events++;
    if (log < 0)
        return;
    dprintf(log,
            "{\"type\": %u, \"config\": %llu, \"config1\": %llu, \"config2\": %llu, \"bp_type\": %u, "
            "\"exclude_user\": %d, \"exclude_kernel\": %d, \"pinned\": %d, \"pid\": %d, \"cpu\": %d, "
            "\"leader\": %lld}\n",
            attr->type, attr->config, attr->config1, attr->config2, attr->bp_type, attr->exclude_user,
            attr->exclude_kernel, attr->pinned, call->pid, call->cpu,
            call->group < 0 ? -1 : (long long)leaders[call->group].config);
    close(log);
}

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): libc's name for it is reserved */
__attribute__((visibility("default"))) long syscall(long number, ...)
{
    long (*real)(long, ...), rest[5];
    void *found = dlsym(RTLD_NEXT, "syscall");
    va_list arguments;

    memcpy(&real, &found, sizeof real);
    va_start(arguments, number);
    const void *first = va_arg(arguments, const void *);
    for (size_t i = 0; i < 5; i++)
        rest[i] = va_arg(arguments, long);
    va_end(arguments);
    if (number != SYS_perf_event_open || !first)
        return real(number, first, rest[0], rest[1], rest[2], rest[3], rest[4]);

    struct call asked = {.pid = (int)rest[0], .cpu = (int)rest[1], .group = (int)rest[2]};
    memcpy(&asked.attr, first, PERF_ATTR_SIZE_VER5);
    asked.attr.size = PERF_ATTR_SIZE_VER5;
    struct call made = asked;
    int cause = translate(&made);
    if (cause) {
        errno = cause;
        return -1;
    }
    long fd = real(number, &made.attr, made.pid, made.cpu, made.group, rest[3]);
    if (fd >= MOST_DESCRIPTORS)
        abort();
    if (fd >= 0)
        note_open(&asked, fd);
    return fd;
}

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): libc's names for them are reserved */
__attribute__((visibility("default"))) ssize_t read(int fd, void *buffer, size_t size)
{
    bool is_made_up = fd >= 0 && fd < MOST_DESCRIPTORS && leaders[fd].events && !is_kernels_own(leaders[fd].pmu);

    if (is_made_up && getenv("FAKE_PMU_SLOWING"))
        usleep((useconds_t)(delay_us += 500));
    return syscall(SYS_read, fd, buffer, size);
}
