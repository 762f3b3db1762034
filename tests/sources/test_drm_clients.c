/* A GPU's clients in a made-up /proc, on a made-up clock, so that every share is exact. */
#include <ftw.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/text.h"
#include "sources/drm/clients.h"
#include "support/support.h"

#define RENDER "/dev/dri/renderD128"
#define MS "000000 ns\n"

static const struct drm_device device = {.pci = "0000:03:00.0", .card = 1, .render = 128};

static struct machine {
    char folder[64];
    struct root root;
    struct arena arena;
    struct drm_holders holders;
    struct drm_clients clients;
    struct drm_activity activity;
    uint64_t now_ns;
} machine;

PRINTF_LIKE(1) static const char *in_proc(const char *format, ...)
{
    static char path[PATH_MAX];
    int length = snprintf(path, sizeof path, "%s/proc/", machine.folder);
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(path + length, sizeof path - (size_t)length, format, arguments);
    va_end(arguments);
    return path;
}

static int set_up(void **state)
{
    (void)state;
    machine = (struct machine){.folder = "/tmp/hwtally-test-XXXXXX", .now_ns = NS_PER_SECOND};
    machine.root.prefix = mkdtemp(machine.folder);
    machine.clients = (struct drm_clients){.holders = &machine.holders, .device = &device, .arena = &machine.arena};
    drm_holders_init(&machine.holders, &machine.root);
    return mkdir(in_proc("%s", ""), 0755);
}

static int remove_one(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    (void)status, (void)kind, (void)place;
    return remove(path);
}

static int remove_tree(const char *path)
{
    return nftw(path, remove_one, 8, FTW_DEPTH | FTW_PHYS);
}

static int tear_down(void **state)
{
    (void)state;
    drm_holders_free(&machine.holders);
    arena_free(&machine.arena);
    return remove_tree(machine.folder);
}

static void link_to(int pid, int fd, const char *target)
{
    mkdir(in_proc("%d", pid), 0755);
    mkdir(in_proc("%d/fd", pid), 0755);
    unlink(in_proc("%d/fd/%d", pid, fd));
    require(symlink(target, in_proc("%d/fd/%d", pid, fd)) == 0);
}

static void hold(int pid, int fd, const char *node, int id, const char *lines)
{
    link_to(pid, fd, node);
    mkdir(in_proc("%d/fdinfo", pid), 0755);
    FILE *file = fopen(in_proc("%d/fdinfo/%d", pid, fd), "w");
    require(file);
    fprintf(file, "pos:\t0\ndrm-client-id:\t%d\n%s", id, lines);
    fclose(file);
}

struct step {
    double any, shader, media;
    enum hwtally_status status;
};

/* The percentages over the next second. */
static struct step second(void)
{
    struct drm_activity before = machine.activity, *now = &machine.activity;

    drm_clients_look(&machine.clients, machine.now_ns += NS_PER_SECOND);
    struct condition condition = drm_clients_take(&machine.clients, &machine.clients.tally, now);
    condition_worsen(&condition, machine.clients.coverage);
    return (struct step){now->any - before.any, now->shader - before.shader, now->media - before.media,
                         condition.status};
}

#define assert_second(percent, wanted_status)                                                                          \
    do {                                                                                                               \
        struct step taken = second();                                                                                  \
        assert_near(taken.any, percent, 1e-9);                                                                         \
        assert_int_equal(taken.status, HWTALLY_STATUS_##wanted_status);                                                \
    } while (0)

static void a_client_counts_once_and_is_charged_to_one_process(void **state)
{
    (void)state;
    for (int step = 0; step < 2; step++) {
        const char *lines = step ? "drm-engine-gfx:\t400" MS : "drm-engine-gfx:\t100" MS;
        hold(20, 5, RENDER, 7, lines);
        hold(20, 6, RENDER, 7, lines);
        hold(21, 5, RENDER, 7, lines);
        hold(1, 9, "/dev/dri/card1", 8, lines);
        hold(30, 9, "/dev/dri/card1", 8, lines);
        assert_second(60 * step, OK);
    }
    assert_int_equal(machine.clients.users.count, 2);
    for (size_t i = 0; i < 2; i++) {
        const struct drm_user *user = &machine.clients.users.at[i];
        require(user->pid == 20 || user->pid == 30);
        assert_near(user->tally.seconds[0], 0.3, 1e-9);
    }
}

static void the_busiest_class_counts_by_its_capacity(void **state)
{
    (void)state;
    hold(20, 5, RENDER, 1, "drm-engine-render:\t0 ns\n");
    second();
    hold(20, 5, RENDER, 1,
         "drm-engine-render:\t100" MS "drm-engine-compute:\t800" MS "drm-engine-capacity-compute:\t4\n"
         "drm-engine-video:\t600" MS "drm-engine-capacity-video:\t2\ndrm-engine-copy:\t450" MS
         "drm-engine-cpu:\t900" MS);
    struct step step = second();
    assert_near(step.shader, 20, 1e-9);
    assert_near(step.media, 30, 1e-9);
    assert_near(step.any, 45, 1e-9);
    hold(20, 5, RENDER, 1, "drm-engine-render:\t5000" MS);
    assert_second(100, OK);
    assert_second(0, OK);
}

static void a_counter_that_steps_back_is_not_counted_twice(void **state)
{
    (void)state;
    hold(20, 5, RENDER, 1, "drm-engine-gfx:\t500" MS);
    second();
    hold(20, 5, RENDER, 1, "drm-engine-gfx:\t200" MS);
    assert_second(0, OK);
    hold(20, 5, RENDER, 1, "");
    assert_second(0, OK);
    hold(20, 5, RENDER, 1, "drm-engine-gfx:\t600" MS);
    assert_second(10, OK);
}

static void clients_that_come_and_go_move_no_total(void **state)
{
    (void)state;
    hold(20, 5, RENDER, 1, "drm-engine-gfx:\t100" MS);
    second();
    hold(20, 5, RENDER, 1, "drm-engine-gfx:\t200" MS);
    hold(21, 5, RENDER, 2, "drm-engine-gfx:\t900000" MS);
    assert_second(10, PARTIAL);
    hold(21, 5, RENDER, 2, "drm-engine-gfx:\t900250" MS);
    assert_second(25, OK);
    remove_tree(in_proc("21"));
    hold(20, 5, RENDER, 1, "drm-engine-gfx:\t250" MS);
    assert_second(5, PARTIAL);
    assert_second(0, OK);
    assert_int_equal(machine.clients.users.count, 1);
}

static void cycles_count_out_of_the_gpus_own_total(void **state)
{
    (void)state;
    hold(20, 5, RENDER, 1, "drm-cycles-ccs:\t50\ndrm-total-cycles-ccs:\t1000\ndrm-engine-capacity-ccs:\t4\n");
    second();
    uint64_t clock_ns = machine.activity.clock_ns;
    second();
    assert_int_equal(machine.activity.clock_ns, clock_ns);
    hold(20, 5, RENDER, 1, "drm-cycles-ccs:\t450\ndrm-total-cycles-ccs:\t2000\ndrm-engine-capacity-ccs:\t4\n");
    assert_second(2 * 10, OK);
    hold(20, 5, RENDER, 1, "drm-cycles-ccs:\t450\ndrm-total-cycles-ccs:\t10\ndrm-engine-capacity-ccs:\t4\n");
    assert_second(0, OK);
    hold(20, 5, RENDER, 1, "drm-cycles-ccs:\t650\ndrm-total-cycles-ccs:\t110\ndrm-engine-capacity-ccs:\t4\n");
    assert_second(50, OK);
}

static void a_garbled_client_leaves_a_gap_and_no_jump(void **state)
{
    (void)state;
    hold(20, 5, RENDER, 1, "drm-engine-gfx:\t100" MS);
    hold(21, 5, RENDER, 2, "drm-engine-gfx:\t100" MS);
    second();
    hold(20, 5, RENDER, 1, "drm-engine-gfx:\tx\ndrm-total-vram:\t4 KiB\n");
    hold(21, 5, RENDER, 2, "drm-engine-gfx:\t200" MS);
    assert_second(10, PARTIAL);
    for (size_t i = 0; i < 2; i++) {
        const struct drm_user *user = &machine.clients.users.at[i];
        assert_int_equal(user->tally.condition.status, user->pid == 20 ? HWTALLY_STATUS_FAILED : HWTALLY_STATUS_OK);
        assert_near(user->memory.value, user->pid == 20 ? 4096 : 0, 0);
    }
    hold(20, 5, RENDER, 1, "drm-engine-gfx:\t900" MS);
    assert_second(0, PARTIAL);
    assert_second(0, OK);
}

static void a_descriptor_that_became_another_gpus_is_left_alone(void **state)
{
    (void)state;
    hold(20, 5, RENDER, 1, "drm-engine-gfx:\t100" MS);
    second();
    hold(20, 5, "/dev/dri/renderD129", 1, "drm-engine-gfx:\t900" MS);
    machine.holders.credit = -1e9; /* so that no search notices */
    assert_second(0, OK);
    assert_int_equal(machine.clients.descriptors.count, 1);
    assert_int_equal(machine.clients.list.count, 0);
}

static size_t ticks_until_clients(size_t count)
{
    size_t ticks = 0;

    for (; machine.clients.list.count < count && ticks < 10000; ticks++)
        drm_clients_look(&machine.clients, machine.now_ns += 10 * NS_PER_MS);
    return ticks;
}

static void the_search_is_rationed_and_favours_the_young(void **state)
{
    const int old = 1, young = 5000000; /* below and above any pid of ours */

    (void)state;
    link_to(old, 0, "/dev/null");
    for (int fd = 0; fd < 20; fd++)
        link_to(2, fd, "/dev/null");
    for (int pid = 3; pid < 400; pid++)
        require(symlink("2", in_proc("%d", pid)) == 0);
    /* Let the saved calls run out, and the first processes grow old. */
    for (int tick = 0; tick < 70; tick++)
        drm_clients_look(&machine.clients, machine.now_ns += tick < 60 ? 2 * NS_PER_SECOND : NS_PER_MS);
    link_to(young, 0, "/dev/null");
    for (int tick = 0; tick < 30 || machine.holders.swept_to < 3 || machine.holders.swept_to > 100; tick++)
        drm_clients_look(&machine.clients, machine.now_ns += 10 * NS_PER_MS);
    hold(old, 5, RENDER, 1, "");
    hold(young, 5, RENDER, 2, "");
    assert_in_range(ticks_until_clients(1), 1, 100);
    assert_int_equal(machine.clients.list.at[0].owner.pid, young);
    /* 400 processes of 20 descriptors take seconds at 4000 calls a second. */
    assert_in_range(ticks_until_clients(2), 100, 1000);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(a_client_counts_once_and_is_charged_to_one_process),
        TEST(the_busiest_class_counts_by_its_capacity),
        TEST(a_counter_that_steps_back_is_not_counted_twice),
        TEST(clients_that_come_and_go_move_no_total),
        TEST(cycles_count_out_of_the_gpus_own_total),
        TEST(a_garbled_client_leaves_a_gap_and_no_jump),
        TEST(a_descriptor_that_became_another_gpus_is_left_alone),
        TEST(the_search_is_rationed_and_favours_the_young),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
