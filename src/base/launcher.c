#include "base/launcher.h"

#include <limits.h>
#include <stdlib.h>

#include "base/arena.h"
#include "base/text.h"

/* The innermost launcher first: srun may start mpirun, and either may start one torchrun on each machine. A RANK with
 * no sign of who set it comes late, since a container may give the same one to all that runs in it. */
static const struct {
    const char *rank, *only_with, *counts[3], *launch;
} launchers[] = {
    {"RANK", "TORCHELASTIC_RUN_ID", {"WORLD_SIZE"}, "TORCHELASTIC_RUN_ID"},
    {"OMPI_COMM_WORLD_RANK", NULL, {"OMPI_COMM_WORLD_SIZE"}, "PMIX_NAMESPACE"},
    {"RANK", "LOCAL_RANK", {"WORLD_SIZE"}, NULL},
    {"PMI_RANK", NULL, {"PMI_SIZE"}, NULL},
    {"PMIX_RANK", NULL, {"SLURM_STEP_NUM_TASKS"}, "PMIX_NAMESPACE"},
    {"RANK", NULL, {"WORLD_SIZE"}, NULL},
    {"SLURM_PROCID", NULL, {"SLURM_STEP_NUM_TASKS", "SLURM_NTASKS"}, "SLURM_STEP_ID"},
};

static const char *first_variable(const char *const *names)
{
    for (; *names; names++) {
        const char *value = getenv(*names);
        if (value && *value && !strchr(value, '/'))
            return value;
    }
    return NULL;
}

static int number_in(const char *const *names, int by_default)
{
    const char *text = first_variable(names);
    uint64_t number;

    return text && text_to_u64(text, &number) && number < INT_MAX ? (int)number : by_default;
}

/* Slurm calls a batch script rank 0 too, though it runs alone. */
static bool is_batch_script(void)
{
    const char *environment = getenv("ENVIRONMENT");

    return environment && text_equal(environment, "BATCH") && !getenv("SLURM_STEP_ID");
}

struct launcher launcher_find(void)
{
    static const char *const jobs[] = {"SLURM_JOB_ID", "PBS_JOBID", "LSB_JOBID", "TORCHELASTIC_RUN_ID", NULL};
    struct launcher found = {.rank = -1, .job = first_variable(jobs)};

    for (size_t i = 0; found.rank < 0 && i < COUNT_OF(launchers); i++) {
        if (launchers[i].only_with && !getenv(launchers[i].only_with))
            continue;
        found.rank = number_in((const char *[]){launchers[i].rank, NULL}, -1);
        if (text_equal(launchers[i].rank, "SLURM_PROCID") && is_batch_script())
            found.rank = -1;
        if (found.rank < 0)
            continue;
        found.rank_count = number_in(launchers[i].counts, 0);
        found.launch = first_variable((const char *[]){launchers[i].launch, NULL});
    }
    return found;
}
