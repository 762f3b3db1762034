/* fake_nvml_script.h: what the script of fake_nvml.c says of each call. */
#ifndef TESTS_FAKE_NVML_SCRIPT_H
#define TESTS_FAKE_NVML_SCRIPT_H

#include <fcntl.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum {
    OK = 0,
    UNINITIALIZED = 1,
    MUTE = -1,
    NO_GPU = -1,
    TEXT_SIZE = 4096
};

static const char defaults[] =
    "gpus=1 name=Stand-in_H100 busy=40 memory_busy=15 encoder=5 decoder=20 clock=1500 memory_clock=2600 "
    "video_clock=1200 power=100000 power_now=e3 power_limit=700000 energy=5000000 watts=100 temperature=55 "
    "memory_temperature=61 fan=1800 reasons=0 pcie_tx=1000 pcie_rx=2000 total=85899345920 reserved=536870912 "
    "used=1073741824 gpm=1 sm=35 occupancy=25 tensor=12 dram=18 fp64=1 fp32=9 fp16=3 mig=0 old=0 ";

static _Atomic double started_ms;
static atomic_int users;

static double now_ms(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

static bool is_action(const char *value)
{
    return (value[0] == 'e' && value[1] >= '0' && value[1] <= '9') || !strncmp(value, "hang", 4) ||
           !strncmp(value, "slow", 4) || !strncmp(value, "mute", 4);
}

struct setting {
    char value[TEXT_SIZE], action[16];
};

static void apply(const char *script, int gpu, const char *key, struct setting *setting)
{
    double elapsed_ms = now_ms() - started_ms;

    for (const char *word = script; word && *(word += strspn(word, " \n")); word += strcspn(word, " \n")) {
        char *rest;
        long only = strtol(word, &rest, 10);
        bool is_for_one = rest != word && *rest == ':';
        const char *name = is_for_one ? rest + 1 : word;
        if ((is_for_one && only != gpu) || strncmp(name, key, strlen(key)) != 0 || name[strlen(key)] != '=')
            continue;
        const char *value = name + strlen(key) + 1;
        int length = (int)strcspn(value, "@ \n");
        if (value[length] == '@') {
            double from = (double)strtol(value + length + 1, &rest, 10);
            bool has_end = rest[0] == '-' && rest[1] >= '0' && rest[1] <= '9';
            if (elapsed_ms < from || (has_end && elapsed_ms >= (double)strtol(rest + 1, NULL, 10)))
                continue;
        }
        snprintf(setting->action, sizeof setting->action, "%.*s", is_action(value) ? length : 0, value);
        if (!is_action(value))
            snprintf(setting->value, sizeof setting->value, "%.*s", length, value);
    }
}

static struct setting look_up(int gpu, const char *key)
{
    const char *path = getenv("FAKE_NVML_FILE");
    int fd = path ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    struct setting setting = {0};
    char script[TEXT_SIZE] = "";

    apply(defaults, gpu, key, &setting);
    apply(getenv("FAKE_NVML"), gpu, key, &setting);
    if (fd >= 0 && read(fd, script, sizeof script - 1) > 0)
        apply(script, gpu, key, &setting);
    if (fd >= 0)
        close(fd);
    return setting;
}

static uint64_t number(int gpu, const char *key)
{
    struct setting setting = look_up(gpu, key);

    return strtoull(setting.value, NULL, 0);
}

static int act(int gpu, const char *key)
{
    struct setting setting;

    while (setting = look_up(gpu, key), !strcmp(setting.action, "hang"))
        usleep(5000);
    if (!strncmp(setting.action, "slow", 4))
        usleep(1000 * (unsigned)strtoul(setting.action + 4, NULL, 10));
    return setting.action[0] == 'e' ? (int)strtol(setting.action + 1, NULL, 10) : setting.action[0] == 'm' ? MUTE : OK;
}

static int enter(int gpu, const char *key)
{
    const char *path = getenv("FAKE_NVML_LOG");
    int fd = path ? open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666) : -1;

    if (fd >= 0) {
        dprintf(fd, "%s %d\n", key, gpu);
        close(fd);
    }
    int result = gpu == NO_GPU ? OK : users ? act(gpu, "all") : UNINITIALIZED;
    return result ? result : act(gpu, key);
}

/* Returns from the calling function unless the script lets the call go ahead. */
#define ENTER(gpu, key)                                                                                                \
    do {                                                                                                               \
        int result_of_script = enter(gpu, key);                                                                        \
        if (result_of_script)                                                                                          \
            return result_of_script == MUTE ? OK : result_of_script;                                                   \
    } while (0)

#endif
