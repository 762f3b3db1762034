/* What only a program that uses the library can see of the GPUs' threads: closing, forking, and lists of processes. */
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/text.h"
#include "measure/context.h"
#include "sources/gpu/processes.h"
#include "sources/sources.h"
#include "support/queries.h"

static char folder[] = "/tmp/hwtally-gpu-XXXXXX", script_path[64];

static void set_script(const char *script)
{
    char draft[80];

    snprintf(draft, sizeof draft, "%s.new", script_path);
    FILE *file = fopen(draft, "w");
    require(file && fputs(script, file) >= 0 && fclose(file) == 0 && rename(draft, script_path) == 0);
}

/* The stand-in is built only without sanitizers, in the folder above theirs. */
static int set_up(void **state)
{
    char path[PATH_MAX] = "";

    (void)state;
    require(readlink("/proc/self/exe", path, sizeof path - 64) > 0 && mkdtemp(folder));
    char *name = strrchr(path, '/');
    require(name);
    snprintf(name, 64, "/../programs/fake_nvml.so");
    if (access(path, R_OK) != 0)
        snprintf(name, 64, "/../../../tests/programs/fake_nvml.so");
    snprintf(script_path, sizeof script_path, "%s/script", folder);
    return setenv("HWTALLY_NVML_LIBRARY", path, 1) || setenv("FAKE_NVML_FILE", script_path, 1);
}

static int tear_down(void **state)
{
    (void)state;
    return unlink(script_path) || rmdir(folder);
}

/* Under an empty root, so that the machine's own GPUs stay out of it. */
static struct hwtally *open_with(const char *script)
{
    struct hwtally_options options = {.size = sizeof options, .flags = HWTALLY_NO_USER_CATALOGS, .root = folder};
    struct hwtally *tally;

    set_script(script);
    assert_ok(hwtally_open(&options, &tally, &test_error));
    return tally;
}

static unsigned count_workers(void)
{
    struct root real = {.prefix = ""};
    struct arena arena = {0};
    struct string_list tasks;
    unsigned count = 0;
    char name[32];

    require(root_list(&real, &arena, &tasks, "/proc/self/task"));
    for (size_t i = 0; i < tasks.count; i++)
        count += root_read(&real, name, sizeof name, "/proc/self/task/%s/comm", tasks.at[i]) &&
                 text_equal(name, "hwtally-gpu");
    arena_free(&arena);
    return count;
}

static void await_workers(unsigned count)
{
    for (uint64_t deadline_ns = clock_deadline_ns(30 * NS_PER_SECOND); count_workers() != count; usleep(1000))
        require(clock_now_ns() < deadline_ns);
}

static void a_thread_that_wakes_after_the_close_cleans_up_alone(void **state)
{
    struct hwtally *tally = open_with("gpus=2");
    struct hwtally_query *query = new_query(tally, "gpu.power", 0);

    (void)state;
    begin(query);
    set_script("gpus=2 1:power=hang");
    end(query);
    hwtally_query_free(query);
    for (int i = 0; i < 3; i++) { /* none of these sends another thread after it */
        query = new_query(tally, "gpu.power", 0);
        begin(query);
        hwtally_query_free(query);
    }
    hwtally_close(tally);
    await_workers(1);
    set_script("gpus=2 1:power=e777"); /* an error whose reason needs a host */
    await_workers(0);
}

static void closing_does_not_wait_for_a_shutdown_that_hangs(void **state)
{
    struct hwtally *tally = open_with("shutdown=hang");

    (void)state;
    hwtally_query_free(new_query(tally, "gpu.power", 0));
    hwtally_close(tally);
    await_workers(1);
    set_script("");
    await_workers(0);
}

static bool measures_100_watts(struct hwtally_query *query)
{
    struct hwtally_value values[MOST_VALUES];

    return !hwtally_query_begin(query, NULL) && !hwtally_query_end(query, NULL) &&
           !hwtally_query_read(query, HWTALLY_WAIT, values, MOST_VALUES, NULL) && values[0].number == 100;
}

static void parent_and_child_both_go_on_after_a_fork(void **state)
{
#ifdef __SANITIZE_THREAD__
    skip(); /* it cannot follow threads that start after such a fork */
#endif
    struct hwtally *tally = open_with("power=100000");
    struct hwtally_query *query = new_query(tally, "gpu.power", 0);
    int status;

    (void)state;
    begin(query);
    pid_t child = fork();
    if (child == 0) {
        bool works = !hwtally_query_end(query, NULL) && measures_100_watts(query);
        hwtally_query_free(query);
        hwtally_close(tally);
        _exit(!works);
    }
    require(waitpid(child, &status, 0) == child);
    assert_int_equal(status, 0);
    end(query);
    assert_true(measures_100_watts(query));
    hwtally_query_free(query);
    hwtally_close(tally);
    await_workers(0);
}

static struct gpu_processes *open_processes(struct hwtally *tally)
{
    const struct source_instance *source = tally->catalog.sources;
    struct gpu_processes *processes;

    while (source->source != &gpu_source)
        source++;
    assert_ok(gpu_processes_open(source, NULL, &processes, &test_error));
    return processes;
}

static void each_gpu_lists_its_processes_even_beside_one_that_hangs(void **state)
{
    /* 70 both computes and draws; 90's memory is not known. */
    struct hwtally *tally = open_with("gpus=2 0:compute=90/18446744073709551615,70/4096/30 0:graphics=70/4096,80/512");
    struct gpu_processes *processes = open_processes(tally);
    size_t count;

    (void)state;
    const struct gpu_process_list *lists = gpu_processes_read(processes, 0, &count);
    require(count == 2 && lists[0].count == 3 && lists[1].count == 0 && !lists[1].condition.status);
    assert_int_equal(lists[0].at[0].busy.condition.status, HWTALLY_STATUS_NOT_COUNTED);
    assert_true(lists[0].at[1].pid == 80 && lists[0].at[1].memory.real == 512);
    assert_int_equal(lists[0].at[2].memory.condition.status, HWTALLY_STATUS_UNSUPPORTED);

    set_script("gpus=2 0:compute=70/4096/30,75/1 0:graphics=70/4096 1:all=hang");
    lists = gpu_processes_read(processes, 2 * NS_PER_SECOND, &count);
    require(lists[0].count == 2 && lists[0].at[0].pid == 70);
    assert_true(lists[0].at[0].memory.real == 4096 && lists[0].at[0].busy.real == 30);
    assert_true(lists[0].at[1].busy.real == 0 && !lists[0].at[1].busy.condition.status);
    assert_true(lists[1].gpu == 1 && lists[1].condition.status == HWTALLY_STATUS_FAILED);
    gpu_processes_close(processes);
    hwtally_close(tally);
    set_script("");
    await_workers(0);
}

static void a_long_list_of_processes_is_whole(void **state)
{
    char script[4000] = "compute=";
    size_t count;

    (void)state;
    for (int pid = 1; pid <= 300; pid++)
        text_append(script, sizeof script, "%d/%d/1,", pid, pid);
    struct hwtally *tally = open_with(script);
    struct gpu_processes *processes = open_processes(tally);
    gpu_processes_read(processes, 0, &count);
    const struct gpu_process_list *list = gpu_processes_read(processes, 0, &count);
    require(list->count == 300);
    assert_true(list->at[299].memory.real == 300 && list->at[299].busy.real == 1);
    gpu_processes_close(processes);
    hwtally_close(tally);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_thread_that_wakes_after_the_close_cleans_up_alone),
        cmocka_unit_test(closing_does_not_wait_for_a_shutdown_that_hangs),
        cmocka_unit_test(parent_and_child_both_go_on_after_a_fork),
        cmocka_unit_test(each_gpu_lists_its_processes_even_beside_one_that_hangs),
        cmocka_unit_test(a_long_list_of_processes_is_whole),
    };

    return cmocka_run_group_tests(tests, set_up, tear_down);
}
