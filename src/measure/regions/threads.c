/* threads.c: a thread's counters, from its first region to its end. */
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include "measure/regions/guest.h"

GUEST_THREAD_LOCAL struct guest_thread *guest_self;

/* The process in which this thread is not measured: it could not start, is just starting, or has called exit. */
static GUEST_THREAD_LOCAL uint32_t is_off_in;
static pthread_key_t end_key;

/* ---- Reading ---- */

/* A frame that began while only time passed started from the reading before, moved on to its own time. */
static void work_out_starts(struct guest_thread *thread)
{
    const struct watch *watch = &thread->watch;

    while (thread->last_read < thread->top) {
        const struct frame *frame = ++thread->last_read;
        size_t first = (size_t)(frame - thread->frames) * thread->counter_count;
        uint64_t ns = frame->began_ns > watch->as_of_ns ? frame->began_ns - watch->as_of_ns : 0;
        for (size_t i = 0; i < thread->counter_count; i++) {
            const struct reading *before = &thread->latest[i];
            const struct pace *pace = &watch->paces[i];
            thread->starts[first + i] = (struct table_sums){
                pace->is_sampled ? thread->marks[first + i] : before->count + (pace->counts_time ? ns : 0),
                before->running_ns + (pace->is_running ? ns : 0), before->missed_ns, before->losses};
        }
    }
}

static void note_condition(struct table_counter *counter, struct condition condition)
{
    if (condition.status <= counter->status)
        return;
    memcpy(counter->reason, condition.reason, strnlen(condition.reason, TABLE_REASON_SIZE - 1) + 1);
    counter->status = condition.status;
}

static struct table_sums life_of(const struct guest_thread *thread, size_t counter, const struct reading *now)
{
    const struct table_sums *first = &thread->starts[counter];

    return (struct table_sums){now->count - first->count, now->running_ns - first->running_ns,
                               now->missed_ns > first->missed_ns ? now->missed_ns - first->missed_ns : 0,
                               now->losses - first->losses};
}

void guest_thread_read(struct guest_thread *thread, uint64_t now_ns)
{
    const struct guest_request *request = thread->process->request;
    struct table_counter *counters = table_counters(header_of(thread));
    struct reading *now = thread->next;

    header_of(thread)->latest_ns = now_ns;
    if (!thread->pass) {
        thread->last_read = thread->top;
        return;
    }
    const struct source *source = request->source->source;
    source->read(thread->pass, now, now_ns);
    work_out_starts(thread);
    thread->next = thread->latest;
    thread->latest = now;
    for (size_t i = 0; i < thread->counter_count; i++) {
        note_condition(&counters[i], now[i].condition);
        if (thread->keeps_totals)
            counters[i].life = life_of(thread, i, &now[i]);
    }
    if (request->counts_process || request->channels.count != thread->counter_count || !source->watch ||
        !source->watch(thread->pass, &thread->watch))
        thread->watch.until_ns = 0;
}

/* ---- Starting ---- */

/* One mapping with all its pages there, which no allocator of the program's is asked for. */
static struct guest_thread *allocate(struct guest_process *process)
{
    const struct guest_request *request = process->request;
    size_t count = request->conditions.count, frames = LIMIT_REGION_DEPTH + 2, file_size = strlen(request->folder) + 64;
    size_t size = sizeof(struct guest_thread) + file_size +
                  count * (2 * sizeof(struct reading) + frames * (sizeof(struct table_sums) + sizeof(uint64_t)));
    struct guest_thread *thread =
        mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);

    if (thread == MAP_FAILED)
        return NULL;
    thread->own_size = size;
    thread->process = process;
    thread->process_word = identity_process_word();
    thread->process_serial = process->serial;
    thread->last_token = (uint64_t)identity_now().thread << 40;
    thread->top = thread->last_read = thread->frames;
    thread->counter_count = count;
    thread->latest = (struct reading *)(thread + 1);
    thread->next = thread->latest + count;
    thread->starts = (struct table_sums *)(thread->next + count);
    thread->marks = (uint64_t *)(thread->starts + frames * count);
    thread->file = (char *)(thread->marks + frames * count);
    /* The time keeps it apart from the table of before an exec, which keeps both ids. */
    snprintf(thread->file, file_size, "%s/live.%d.%d.%llx", request->folder, (int)getpid(), (int)gettid(),
             (unsigned long long)clock_now_ns());
    return thread;
}

/* Half of the program's descriptors stay its own, however many threads it has. */
static bool has_descriptors_to_spare(const struct guest_process *process)
{
    const size_t besides_counters = 2;
    struct rlimit limit;

    return getrlimit(RLIMIT_NOFILE, &limit) != 0 ||
           process->thread_count * (process->request->channels.count + besides_counters) <= limit.rlim_cur / 2;
}

/* Under the process's lock. Gives the reason if there are none. */
static struct condition open_counters(struct guest_thread *thread)
{
    static const struct condition no_descriptors = {
        HWTALLY_STATUS_BUSY, "so many threads mark regions that their counters would use up the program's file "
                             "descriptors; raise `ulimit -n`"};
    static const struct condition no_memory = {HWTALLY_STATUS_FAILED,
                                               "the program had no memory for its counters; free some"};
    struct guest_process *process = thread->process;
    const struct guest_request *request = process->request;
    struct pass_request wanted = {&request->target, request->channels.at, request->channels.count, 0, 1};

    thread->keeps_totals = !process->pass;
    thread->pass = process->pass;
    if (thread->pass || !request->source)
        return (struct condition){0};
    int code = request->counts_process || has_descriptors_to_spare(process)
                   ? request->source->source->open(request->source->self, &wanted, &thread->pass, NULL)
                   : HWTALLY_ERROR_LIMIT;
    thread->pass = code ? NULL : thread->pass;
    process->pass = request->counts_process ? thread->pass : NULL;
    return !code ? (struct condition){0} : code == HWTALLY_ERROR_LIMIT ? no_descriptors : no_memory;
}

static void take_first_reading(struct guest_thread *thread, struct condition unopened)
{
    const struct guest_request *request = thread->process->request;
    struct table_counter *counters = table_counters(header_of(thread));

    guest_thread_read(thread, fast_clock_now_ns(&thread->clock));
    for (size_t i = 0; i < thread->counter_count; i++) {
        const struct reading *first = &thread->latest[i];
        thread->starts[i] = (struct table_sums){first->count, first->running_ns, first->missed_ns, first->losses};
        counters[i].life = (struct table_sums){0};
        counters[i].counts_time = thread->watch.paces && thread->watch.paces[i].counts_time;
        counters[i].is_running = thread->watch.paces && thread->watch.paces[i].is_running;
        note_condition(&counters[i], request->conditions.at[i]);
        note_condition(&counters[i], unopened);
    }
}

static struct guest_thread *start_thread(struct guest_process *process)
{
    struct guest_thread *thread = allocate(process);

    if (thread && !paths_open(thread)) {
        munmap(thread, thread->own_size);
        thread = NULL;
    }
    if (!thread)
        return NULL;
    fast_clock_enable(&thread->clock);
    pthread_mutex_lock(&process->lock);
    thread->link = &process->threads;
    thread->next_thread = process->threads;
    if (process->threads)
        process->threads->link = &thread->next_thread;
    process->threads = thread;
    process->thread_count++;
    take_first_reading(thread, open_counters(thread));
    pthread_mutex_unlock(&process->lock);
    return thread;
}

/* ---- Ending ---- */

static void read_for_the_last_time(struct guest_thread *thread)
{
    marks_unwind(thread);
    pthread_mutex_lock(&thread->process->lock);
    guest_thread_read(thread, fast_clock_now_ns(&thread->clock));
    pthread_mutex_unlock(&thread->process->lock);
}

static void end_thread(void *state)
{
    struct guest_thread *thread = state;
    struct guest_process *process = thread->process;

    guest_self = NULL;
    if (thread->process_serial != identity_now().process)
        return;
    read_for_the_last_time(thread);
    pthread_mutex_lock(&process->lock);
    *thread->link = thread->next_thread;
    if (thread->next_thread)
        thread->next_thread->link = thread->link;
    process->thread_count--;
    pthread_mutex_unlock(&process->lock);
    if (thread->pass && thread->pass != process->pass)
        process->request->source->source->close(thread->pass);
    paths_close(thread);
    munmap(thread, thread->own_size);
}

static void make_end_key(void)
{
    pthread_key_create(&end_key, end_thread);
}

struct guest_thread *guest_thread_get(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    struct guest_thread *inherited = guest_self, *thread = NULL;
    uint32_t serial = identity_now().process;

    if (inherited && inherited->process_serial == serial)
        return inherited;
    if (is_off_in == serial)
        return NULL;
    guest_self = NULL;
    is_off_in = serial; /* meanwhile too, in case the program's allocator marks regions */
    struct guest_process *process = guest_process_get();
    if (process && pthread_once(&once, make_end_key) == 0)
        thread = start_thread(process);
    if (!thread)
        return NULL;
    if (inherited)
        thread->inherited = inherited->inherited + (unsigned)(inherited->top - inherited->frames) + inherited->dropped;
    pthread_setspecific(end_key, thread);
    guest_self = thread;
    is_off_in = 0;
    marks_rehearse(thread);
    return thread;
}

/* The other threads run on, so nothing of theirs is touched but the place that is kept for this. */
void guest_threads_finish(struct guest_process *process)
{
    struct guest_thread *self = guest_self && guest_self->process == process ? guest_self : NULL;
    const struct guest_request *request = process->request;

    guest_self = NULL;
    is_off_in = process->serial;
    if (self)
        read_for_the_last_time(self);
    pthread_mutex_lock(&process->lock);
    struct reading *now =
        request->keeps_totals ? ARENA_NEW(&process->arena, struct reading, request->conditions.count) : NULL;
    for (struct guest_thread *thread = process->threads; now && thread; thread = thread->next_thread) {
        if (thread == self || !thread->pass || !thread->keeps_totals)
            continue;
        request->source->source->read(thread->pass, now, clock_now_ns());
        for (size_t i = 0; i < thread->counter_count; i++)
            if (status_has_number(now[i].condition.status))
                table_counters(header_of(thread))[i].at_exit = life_of(thread, i, &now[i]);
    }
    pthread_mutex_unlock(&process->lock);
}
