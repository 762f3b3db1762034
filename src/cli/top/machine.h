/* machine.h: the samples of the CPUs, the memory, the container and the GPUs, sorted by what they describe. */
#ifndef CLI_TOP_MACHINE_H
#define CLI_TOP_MACHINE_H

#include "cli/top/figure.h"

enum host_figure {
    HOST_BUSY,
    HOST_CLOCK,
    HOST_POWER,
    HOST_TEMPERATURE,
    HOST_MEMORY_USED,
    HOST_MEMORY_TOTAL,
    HOST_SWAP_USED,
    HOST_SWAP_TOTAL,
    CONTAINER_CPU_USED,
    CONTAINER_CPU_LIMIT,
    CONTAINER_THROTTLED,
    CONTAINER_MEMORY_USED,
    CONTAINER_MEMORY_LIMIT,
    HOST_FIGURES
};

enum card_figure {
    CARD_BUSY,
    CARD_CLOCK,
    CARD_POWER,
    CARD_POWER_LIMIT,
    CARD_TEMPERATURE,
    CARD_MEMORY_USED,
    CARD_MEMORY_TOTAL,
    CARD_MEMORY_SHARED,
    CARD_THROTTLED,
    CARD_THROTTLED_POWER,
    CARD_THROTTLED_HEAT,
    CARD_FIGURES
};

extern const char *const host_metrics[HOST_FIGURES], *const card_metrics[CARD_FIGURES];

struct cpu {
    int number;
    struct figure busy;
};

struct card {
    int number;
    const struct hwtally_device *device;
    struct figure figures[CARD_FIGURES];
    struct trail busy, memory; /* percent */
};

struct machine {
    struct arena sample_arena; /* the reasons */
    const char *cpu_name;      /* or NULL */
    struct figure figures[HOST_FIGURES];
    struct trail busy, memory; /* percent */
    struct arena cpus_arena;
    LIST_OF(struct cpu) cpus;
    struct card *cards;
    size_t card_count;
    struct figure all_cards_busy; /* with no GPU, it says why */
    uint64_t samples;
};

/* The metrics to ask for; NULL when memory runs out. */
const char *machine_request(struct arena *arena);
/* The on_sample of that request, and of cpu.busy by CPU. */
void machine_take_sample(void *data, const struct hwtally_sample *sample);
void machine_take_cpus(void *data, const struct hwtally_sample *sample);

/* Whether a cgroup's limit is set, or might be and cannot be read. */
bool machine_has_limit(const struct machine *machine, enum host_figure limit);
/* An integrated GPU has no memory but what it takes of the system's. */
bool card_only_shares_memory(const struct card *card);

#endif
