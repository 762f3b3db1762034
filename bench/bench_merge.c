/* What `hwtally report` takes to merge many ranks. Their files are copies of one real recording, each with a rank of
 * its own. Run with an argument, this is the program that is recorded. */
#include <ftw.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "figure.h"
#include "store/hwt.h"

enum {
    MANY_RANKS = 1000,
    FEW_RANKS = 250,
    RANKS_ON_A_HOST = 50,
    PHASES = 10, /* each with nine regions within it */
    ROUNDS = 5,
    MOST_OPTIONS = 8,
};

static char folder[] = "/tmp/hwtally-bench-XXXXXX";
static struct hwtally_error error;
static struct arena arena;

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    (void)status, (void)kind, (void)place;
    return remove(path);
}

static void clean_up(void)
{
    nftw(folder, remove_entry, 2, FTW_DEPTH | FTW_PHYS); /* NOLINT(concurrency-mt-unsafe) */
    arena_free(&arena);
}

static void must(int code)
{
    if (!code)
        return;
    fprintf(stderr, "bench_merge failed. %s\n", error.reason);
    clean_up();
    exit(2); /* NOLINT(concurrency-mt-unsafe) */
}

static void mark_regions(void)
{
    char name[32];

    for (int phase = 0; phase < PHASES; phase++) {
        snprintf(name, sizeof name, "phase%d", phase);
        HWTALLY_REGION(name);
        for (int part = 1; part < PHASES; part++) {
            snprintf(name, sizeof name, "part%d", part);
            HWTALLY_REGION(name);
        }
    }
}

struct cost {
    double seconds, cpu_seconds, mebibytes;
};

static struct cost run(const char *const *words)
{
    uint64_t start_ns = clock_now_ns();
    struct rusage usage;
    int status;
    pid_t pid;

    must(posix_spawn(&pid, words[0], NULL, NULL, (char *const *)words, environ));
    must(wait4(pid, &status, 0, &usage) != pid || status);
    return (struct cost){(double)(clock_now_ns() - start_ns) / 1e9,
                         (double)(usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) +
                             (double)(usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) / 1e6,
                         (double)usage.ru_maxrss / 1024};
}

/* Gives the command that merges them. */
static const char **write_ranks(struct recording *recording, int count)
{
    const char **words = ARENA_NEW(&arena, const char *, MOST_OPTIONS + (size_t)count), **word = words;
    struct hwt_writer *writer;

    must(!words);
    *word++ = HWTALLY_COMMAND;
    *word++ = "report";
    *word++ = "-o";
    *word++ = "report.txt";
    for (int rank = 0; rank < count; rank++, word++) {
        recording->origin.rank = rank;
        recording->origin.rank_count = count;
        recording->origin.host = arena_format(&arena, "node%d", rank / RANKS_ON_A_HOST);
        must(!(*word = arena_format(&arena, "of%d.%d.hwt", count, rank)));
        must(hwt_create(*word, recording, &writer, &error));
        must(hwt_add_run(writer, 0, &recording->runs.at[0], &error));
        must(hwt_close(writer, &error));
    }
    return words;
}

static void compare(const char *const *few, const char *const *many)
{
    double seconds[ROUNDS], ratios[ROUNDS], mebibytes = 0;

    for (int round = 0; round < ROUNDS; round++) {
        struct cost of_few = run(few), of_many = run(many);
        seconds[round] = of_many.seconds;
        ratios[round] = of_many.cpu_seconds / MANY_RANKS / (of_few.cpu_seconds / FEW_RANKS);
        mebibytes = of_many.mebibytes;
    }
    figure_report("1,000 ranks of 100 regions", figure_median(seconds, ROUNDS), 5, "s",
                  "of wall time, in %.0f MiB, with the default set", mebibytes);
    figure_report("CPU time for each rank, against 250 ranks", figure_median(ratios, ROUNDS), 1.5, "x",
                  "1 is linear, and 4 quadratic");
}

int main(int argc, char **argv)
{
    struct recording recording;
    char self[PATH_MAX];

    (void)argv;
    if (argc > 1) {
        mark_regions();
        return 0;
    }
    must(!realpath("/proc/self/exe", self) || !mkdtemp(folder) || chdir(folder));
    run((const char *[]){HWTALLY_COMMAND, "stat", "--per", "thread,region", "-o", "one.hwt", "-o", "one.txt", "--",
                         self, "mark", NULL});
    must(hwt_read("one.hwt", &arena, &recording, &error));
    must(recording.runs.at[0].regions.count != (size_t)PHASES * PHASES);
    figure_heading("Merging ranks");
    compare(write_ranks(&recording, FEW_RANKS), write_ranks(&recording, MANY_RANKS));
    clean_up();
    return figure_exit_status();
}
