/* top.c: `hwtally top`: the live view. One thread waits for the next sample, a key or a signal, and then draws. */
#include <signal.h>
#include <string.h>
#include <sys/signalfd.h>
#include <termios.h>
#include <unistd.h>

#include "base/clock.h"
#include "cli/top/screen.h"
#include "cli/top/view.h"
#include "measure/query.h"

#define SHORTEST_INTERVAL_NS (100 * NS_PER_MS)

enum waited_for {
    WAIT_SIGNALS,
    WAIT_KEYS,
    WAIT_HANG_UP,
    WAITED_FOR
};

struct top {
    struct monitor monitor;
    struct view view;
    struct canvas canvas;
    uint64_t sample_limit; /* 0 for none */
    int signal_fd;
    bool has_keyboard, needs_drawing;
    struct hwtally_error error;
};

static int read_options(struct top *top, const struct arguments *arguments, uint64_t *period_ns)
{
    if (arguments->operands[0])
        return FAIL(&top->error, HWTALLY_ERROR_INVALID,
                    "Name metrics with -e. To follow a command, use `hwtally record -- COMMAND`.",
                    "top shows the whole machine, and has no use for '%.100s'", arguments->operands[0]);
    if (arguments->count)
        TRY(arguments_read_count("-n", arguments->count, INT64_MAX, &top->sample_limit, &top->error));
    if (arguments->interval)
        TRY(arguments_read_duration("-i", arguments->interval, period_ns, &top->error));
    if (*period_ns < SHORTEST_INTERVAL_NS)
        return FAIL(&top->error, HWTALLY_ERROR_LIMIT, "Use 100ms or more, or `hwtally record`, which goes down to 1ms.",
                    "the interval is below top's limit of 100 ms");
    return 0;
}

/* They arrive as data, so that none can strike between taking the terminal and giving it back. */
static int catch_signals(struct top *top)
{
    static const int numbers[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGTSTP, SIGCONT, SIGWINCH};
    sigset_t signals;

    sigemptyset(&signals);
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        sigaddset(&signals, numbers[i]);
    if ((top->signal_fd = signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK)) < 0)
        return FAIL(&top->error, HWTALLY_ERROR_SYSTEM, "Raise the limit on descriptors (ulimit -n).",
                    "cannot wait for signals: %s", strerror(errno));
    pthread_sigmask(SIG_BLOCK, &signals, NULL);
    return 0;
}

static void suspend(void)
{
    sigset_t stop;

    screen_leave();
    sigemptyset(&stop);
    sigaddset(&stop, SIGTSTP);
    raise(SIGTSTP);
    pthread_sigmask(SIG_UNBLOCK, &stop, NULL);
    pthread_sigmask(SIG_BLOCK, &stop, NULL);
}

static void take_signals(struct top *top)
{
    for (struct signalfd_siginfo info; read(top->signal_fd, &info, sizeof info) == sizeof info;) {
        if (info.ssi_signo == SIGTSTP)
            suspend();
        else if (info.ssi_signo == SIGCONT) /* after SIGSTOP, a shell has put its own modes back */
            screen_leave();
        else if (info.ssi_signo != SIGWINCH)
            top->view.is_over = true;
        top->needs_drawing = true;
    }
}

static void take_keys(struct top *top)
{
    for (int key; !top->view.is_over && screen_is_ours() && (key = screen_read_key()) != PRESSED_NOTHING;) {
        view_press(&top->view, key);
        top->needs_drawing = true;
    }
}

static int draw(struct top *top)
{
    if (!screen_fit(&top->canvas))
        return FAIL_NO_MEMORY(&top->error);
    process_rows_sort(&top->monitor.rows, top->view.order);
    view_draw(&top->view, &top->monitor, &top->canvas);
    screen_show(&top->canvas);
    top->needs_drawing = false;
    return 0;
}

static bool has_all_samples(const struct top *top)
{
    return top->sample_limit && top->monitor.machine.samples >= top->sample_limit;
}

/* `list` has the sampler's own descriptors after ours. */
static void wait_for_news(struct top *top, struct wait_list *list)
{
    bool is_ours = screen_is_ours();

    list->fds[WAIT_SIGNALS] = (struct pollfd){.fd = top->signal_fd, .events = POLLIN};
    list->fds[WAIT_KEYS] = (struct pollfd){.fd = top->has_keyboard && is_ours ? STDIN_FILENO : -1, .events = POLLIN};
    list->fds[WAIT_HANG_UP] = (struct pollfd){.fd = STDOUT_FILENO};
    /* No signal says that a running job was brought to the foreground. */
    if (!is_ours && list->until_ns > clock_deadline_ns(SHORTEST_INTERVAL_NS))
        list->until_ns = clock_deadline_ns(SHORTEST_INTERVAL_NS);
    if (wait_list_wait(list) <= 0)
        return;
    if (list->fds[WAIT_HANG_UP].revents || list->fds[WAIT_KEYS].revents & ~POLLIN)
        top->view.is_over = true;
    if (list->fds[WAIT_SIGNALS].revents)
        take_signals(top);
    if (list->fds[WAIT_KEYS].revents)
        take_keys(top);
}

static int watch(struct top *top)
{
    top->needs_drawing = true;
    /* The first round takes no sample and does not wait, so that keys that were typed ahead come first. */
    for (bool is_first = true; !top->view.is_over; is_first = false) {
        struct wait_list list = {.count = WAITED_FOR, .until_ns = is_first ? 0 : UINT64_MAX};
        uint64_t samples = top->monitor.machine.samples;
        if (!is_first && !top->view.is_paused)
            TRY(monitor_tend(&top->monitor, &list, &top->error));
        top->needs_drawing |= top->monitor.machine.samples != samples;
        if (top->needs_drawing && screen_is_ours())
            TRY(draw(top));
        if (has_all_samples(top))
            break;
        wait_for_news(top, &list);
    }
    return 0;
}

static int run(struct top *top, struct arguments *arguments)
{
    uint64_t period_ns = NS_PER_SECOND;

    TRY(read_options(top, arguments, &period_ns));
    TRY(monitor_open(&top->monitor, arguments, period_ns, &top->error));
    TRY(monitor_start(&top->monitor, &top->error));
    top->view = view_start(top->monitor.machine.card_count > 0);
    top->has_keyboard = isatty(STDIN_FILENO);
    tcdrain(STDOUT_FILENO); /* a job in the background stops here, while `kill` can still end it */
    TRY(catch_signals(top));
    TRY(screen_open(&top->canvas, &top->error));
    int code = watch(top);
    screen_leave();
    /* Else it would be gone before anyone saw it. The prompt takes the place of the line of keys. */
    if (!code && has_all_samples(top))
        canvas_print(&top->canvas, top->canvas.height - 1, stdout);
    return code;
}

static int run_top(struct arguments *arguments)
{
    struct top top = {.signal_fd = -1};
    int status = run(&top, arguments) ? cli_fail(&top.error, EXIT_BAD_CALL) : 0;

    monitor_close(&top.monitor);
    canvas_free(&top.canvas);
    if (top.signal_fd >= 0)
        close(top.signal_fd);
    return status;
}

const struct command top_command = {
    "top", VERB_TOP, "a live view of the CPUs, the memory, each GPU and the processes that use them",
    "[-i 1s] [-n COUNT] [-e LIST] [--gpu LIST] [OPTIONS]\n\n"
    "Shows the values of `hwtally record` with their history, and those of -e below them.\n"
    "Press ? for the keys, w for the reasons why values are missing, and q to quit.",
    run_top};
