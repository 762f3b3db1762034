#include "cli/signals.h"

#include <errno.h>
#include <signal.h>
#include <stdbool.h>
#include <stddef.h>
#include <unistd.h>

static volatile sig_atomic_t receiver, caught, undelivered;

static void pass_on(int number, siginfo_t *info, void *unused)
{
    int saved_errno = errno;

    (void)unused;
    caught = number;
    /* The terminal sends its keys to the whole process group, and a second Ctrl-C often means "quit without saving". */
    bool has_reached_it = info->si_code == SI_KERNEL && number != SIGHUP && receiver && getpgid(receiver) == getpgrp();
    if (!receiver)
        undelivered = number;
    else if (!has_reached_it)
        kill(receiver, number);
    errno = saved_errno;
}

void signals_catch(void)
{
    static const int numbers[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT};
    struct sigaction action = {.sa_sigaction = pass_on, .sa_flags = SA_SIGINFO | SA_RESTART}, before;

    for (size_t i = 0; i < sizeof numbers / sizeof numbers[0]; i++) {
        /* nohup is obeyed. SIGINT is caught even where a script's `&` has it ignored, since scripts stop us with it. */
        bool stays_ignored =
            numbers[i] != SIGINT && sigaction(numbers[i], NULL, &before) == 0 && before.sa_handler == SIG_IGN;
        if (!stays_ignored)
            sigaction(numbers[i], &action, NULL);
    }
    signal(SIGCHLD, SIG_DFL); /* ignored, it would lose the command's exit status */
}

void signals_pass_to(int pid)
{
    receiver = pid;
    if (pid && undelivered) {
        kill(pid, undelivered);
        undelivered = 0;
    }
}

int signals_caught(void)
{
    return caught;
}
