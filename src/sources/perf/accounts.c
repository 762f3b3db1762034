#include "sources/perf/accounts.h"

#include <sys/resource.h>

#include "base/clock.h"
#include "base/task.h"

#define TO_ALLOW_COUNTING "`hwtally doctor` says how to allow perf events"

bool accounts_cover(const struct event *event, const struct target *target)
{
    return event->class == EVENT_SOFTWARE && event->parts.at[0].config[0] <= PERF_COUNT_SW_PAGE_FAULTS_MAJ &&
           (target->kind == HWTALLY_TARGET_THREAD || target->kind == HWTALLY_TARGET_COMMAND);
}

static struct task_totals totals_of_this_thread(void)
{
    struct rusage usage = {0};

    getrusage(RUSAGE_THREAD, &usage);
    return (struct task_totals){
        .known = true,
        .cpu_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID),
        .minor_faults = (uint64_t)usage.ru_minflt,
        .major_faults = (uint64_t)usage.ru_majflt,
        .switches = (uint64_t)(usage.ru_nvcsw + usage.ru_nivcsw),
    };
}

static void read_migrations(const struct accounts *accounts, struct reading *reading)
{
    const struct task_totals *totals = accounts->totals;
    bool has_ended = totals && totals->known;

    reading->count = has_ended ? totals->first_thread_migrations : 0;
    if (has_ended ? !totals->has_migrations
                  : !task_read_migrations(&accounts->host->root, accounts->task, &reading->count))
        reading->condition = (struct condition){
            HWTALLY_STATUS_DENIED,
            "without perf events, migrations need /proc/PID/sched, which is not there; " TO_ALLOW_COUNTING};
    else if (accounts->totals)
        reading->condition = (struct condition){
            HWTALLY_STATUS_PARTIAL,
            "without perf events only the command's first thread is seen to migrate; " TO_ALLOW_COUNTING};
}

void accounts_read(const struct accounts *accounts, uint64_t config, bool on_own_thread, struct reading *reading)
{
    *reading = (struct reading){0};
    if (config == PERF_COUNT_SW_CPU_MIGRATIONS) {
        read_migrations(accounts, reading);
        return;
    }
    if (accounts->totals && !accounts->has_begun) /* its totals start at zero */
        return;
    if (accounts->totals ? !accounts->totals->known : !on_own_thread) {
        reading->condition =
            (struct condition){HWTALLY_STATUS_NOT_COUNTED, "without perf events a command is known only when it ends, "
                                                           "and a thread only to itself; " TO_ALLOW_COUNTING};
        return;
    }
    struct task_totals totals = accounts->totals ? *accounts->totals : totals_of_this_thread();
    reading->condition = totals.coverage;
    reading->running_ns = totals.cpu_ns;
    reading->count = config == PERF_COUNT_SW_PAGE_FAULTS        ? totals.minor_faults + totals.major_faults
                     : config == PERF_COUNT_SW_PAGE_FAULTS_MIN  ? totals.minor_faults
                     : config == PERF_COUNT_SW_PAGE_FAULTS_MAJ  ? totals.major_faults
                     : config == PERF_COUNT_SW_CONTEXT_SWITCHES ? totals.switches
                                                                : totals.cpu_ns;
}
