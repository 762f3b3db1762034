#include "cli/capture.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/library.h"
#include "base/text.h"
#include "cli/redact.h"
#include "measure/context.h"
#include "output/terminal.h"
#include "sources/gpu/processes.h"

enum {
    MOST_GPU_PROCESSES = 256,
    GZIP_STEP = 1 << 20
};

static struct snapshot snapshot;

static int fail_to_write(const char *path, int cause, struct hwtally_error *error)
{
    return FAIL(error, HWTALLY_ERROR_SYSTEM,
                cause == EEXIST                                        ? "Remove it, or choose another name."
                : cause == ENOENT                                      ? "Create its folder, or choose another path."
                : cause == ENOSPC || cause == EDQUOT || cause == EFBIG ? "Free some space, or choose another path."
                                                                       : "Choose a file that you may write.",
                "cannot write %.300s: %s", path, strerror(cause));
}

static int choose_format(struct capture *capture, struct hwtally_error *error)
{
    static const char *const others[] = {".xz", ".txz", ".bz2", ".tbz2", ".zst", ".tzst", ".zip", ".7z"};
    static const struct library_symbol symbols[] = {{"gzdopen", offsetof(struct capture, gzip.open)},
                                                    {"gzwrite", offsetof(struct capture, gzip.write)},
                                                    {"gzclose", offsetof(struct capture, gzip.close)}};
    const char *extension = strrchr(capture->path, '.') ? strrchr(capture->path, '.') : "";
    bool is_refused = !*capture->path || text_equal(capture->path, "-");
    char why[300];

    for (size_t i = 0; i < COUNT_OF(others); i++)
        is_refused |= text_equal_any_case(extension, others[i]);
    if (is_refused)
        return FAIL(error, HWTALLY_ERROR_INVALID, "Name a file that ends in .tar or .tar.gz.",
                    "a capture cannot be written as '%.300s'", capture->path);
    if ((text_equal_any_case(extension, ".gz") || text_equal_any_case(extension, ".tgz")) &&
        !library_load("libz.so.1", "HWTALLY_ZLIB_LIBRARY", symbols, COUNT_OF(symbols), capture, why, sizeof why))
        return FAIL(error, HWTALLY_ERROR_NOT_FOUND, "Install zlib, or name a file that ends in .tar.",
                    "cannot compress the capture: %s", why);
    return 0;
}

int capture_start(struct capture *capture, const char *path, struct hwtally *tally, struct hwtally_error *error)
{
    *capture = (struct capture){.path = path};
    TRY(choose_format(capture, error));
    capture->file = fopen(path, "wxe");
    if (!capture->file)
        return fail_to_write(path, errno, error);
    return snapshot_start(&snapshot, &tally->host.root, error);
}

/* ---- Making the sources read ---- */

/* What fails here is what the report is about, and will fail again in the replay. */
static void try_query(struct hwtally *tally, const char *metrics, struct hwtally_query_options options)
{
    struct hwtally_query *query;

    options.size = sizeof options;
    if (hwtally_query_new(tally, metrics, &options, &query, NULL))
        return;
    if (!hwtally_query_begin(query, NULL))
        hwtally_query_end(query, NULL);
    hwtally_query_free(query);
}

/* So that `stat -p` and `top` replay too. */
static void try_gpu_processes(struct hwtally *tally, const char *metrics)
{
    const struct source_instance *source = tally->catalog.sources;
    struct gpu_processes *processes;
    size_t count, tried = 0;

    while (!source->source->has_gpus)
        source++;
    pthread_mutex_lock(&tally->lock);
    int code = gpu_processes_open(source, NULL, &processes, NULL);
    pthread_mutex_unlock(&tally->lock);
    if (code)
        return;
    const struct gpu_process_list *lists = gpu_processes_read(processes, 2 * NS_PER_SECOND, &count);
    for (const struct gpu_process_list *list = lists; list < lists + count; list++)
        for (size_t i = 0; !list->has_foreign_pids && i < list->count && tried++ < MOST_GPU_PROCESSES; i++)
            try_query(tally, metrics,
                      (struct hwtally_query_options){.target = HWTALLY_TARGET_PROCESS, .pid = list->at[i].pid});
    gpu_processes_close(processes);
}

static int try_every_metric(struct hwtally *tally, struct arena *arena, struct hwtally_error *error)
{
    struct string_list names = {0};
    const struct hwtally_metric *metric;
    struct hwtally_list *list;
    const char *metrics;
    bool stored = true;

    /* A listing opens every event, but does not read the sensors. */
    TRY(hwtally_list_new(tally, NULL, NULL, &list, error));
    for (size_t i = 0; stored && (metric = hwtally_list_at(list, i)); i++)
        if (metric->source && !text_equal(metric->source, "perf"))
            stored = LIST_PUSH(arena, &names, metric->name);
    int code = stored ? setup_join(arena, &names, &metrics, error) : FAIL_NO_MEMORY(error);
    hwtally_list_free(list);
    TRY(code);
    try_query(tally, metrics, (struct hwtally_query_options){.target = HWTALLY_TARGET_SYSTEM});
    try_query(tally, metrics, (struct hwtally_query_options){.target = HWTALLY_TARGET_SYSTEM, .per = "cpu"});
    try_query(tally, metrics, (struct hwtally_query_options){.target = HWTALLY_TARGET_PROCESS});
    try_gpu_processes(tally, metrics);
    return 0;
}

/* ---- Writing ---- */

struct census {
    size_t read, denied;
};

/* A folder that could be entered though not listed stays open, or it could not be removed after unpacking. */
static bool is_denied(const struct redacted *tree, const struct snapshot_entry *entry)
{
    size_t length = strlen(entry->path);

    if (entry->cause != EACCES)
        return false;
    for (const struct snapshot_entry *later = entry + 1;
         later < tree->entries.at + tree->entries.count && text_starts_with(later->path, entry->path); later++)
        if (later->path[length] == '/')
            return false;
    return true;
}

static int compare_paths(const void *a, const void *b)
{
    return strcmp(((const struct snapshot_entry *)a)->path, ((const struct snapshot_entry *)b)->path);
}

/* A tar file cannot say that a read failed, or why. */
static bool add_notes(FILE *archive, const struct redacted *tree)
{
    char *text = NULL;
    size_t length = 0;
    FILE *notes = open_memstream(&text, &length);

    if (!notes)
        return false;
    fprintf(notes, "Captured by hwtally %s. Replay it with --root and this folder.\n", hwtally_version());
    for (const struct snapshot_entry *entry = tree->entries.at; entry < tree->entries.at + tree->entries.count; entry++)
        if (entry->cause && entry->type == TAR_FILE)
            fprintf(notes, "%s: %s\n", entry->path, strerror(entry->cause));
    bool is_whole = fclose(notes) == 0;
    if (is_whole)
        tar_add(archive, "capture.txt", TAR_FILE, 0644, text, length);
    free(text);
    return is_whole;
}

static bool pack(struct redacted *tree, char **bytes, size_t *length, struct census *census)
{
    FILE *archive = open_memstream(bytes, length);

    if (!archive)
        return false;
    if (tree->entries.count)
        qsort(tree->entries.at, tree->entries.count, sizeof *tree->entries.at, compare_paths);
    bool is_whole = add_notes(archive, tree);
    for (size_t i = 0; i < tree->entries.count; i++) {
        const struct snapshot_entry *entry = &tree->entries.at[i];
        unsigned mode = is_denied(tree, entry) ? 0 : entry->type == TAR_FILE ? 0644 : 0755;
        tar_add(archive, entry->path + 1, entry->type, mode, entry->bytes, entry->length);
        census->read += entry->type == TAR_FILE && entry->bytes && !entry->cause;
        census->denied += mode == 0;
    }
    tar_end(archive);
    is_whole &= !ferror(archive);
    return fclose(archive) == 0 && is_whole;
}

static bool write_compressed(const struct capture *capture, const char *bytes, size_t length)
{
    int fd = fcntl(fileno(capture->file), F_DUPFD_CLOEXEC, 0);
    void *stream = fd < 0 ? NULL : capture->gzip.open(fd, "wb");
    bool is_written = stream != NULL;

    for (size_t at = 0; is_written && at < length; at += GZIP_STEP)
        is_written =
            capture->gzip.write(stream, bytes + at, length - at < GZIP_STEP ? (unsigned)(length - at) : GZIP_STEP) > 0;
    if (!stream && fd >= 0)
        close(fd);
    return stream && capture->gzip.close(stream) == 0 && is_written;
}

static int write_file(struct capture *capture, const char *bytes, size_t length, struct hwtally_error *error)
{
    signal(SIGXFSZ, SIG_IGN);
    errno = EIO;
    bool is_written = capture->gzip.open ? write_compressed(capture, bytes, length)
                                         : fwrite(bytes, 1, length, capture->file) == length;
    if (!is_written || fflush(capture->file) != 0 || (fsync(fileno(capture->file)) != 0 && errno != EINVAL))
        return fail_to_write(capture->path, errno, error);
    fclose(capture->file);
    capture->file = NULL;
    return 0;
}

static void report(const struct capture *capture, struct census census)
{
    fputs("Wrote ", stderr);
    terminal_put(stderr, capture->path);
    fprintf(stderr,
            ": %zu file%s of /proc and /sys, without serial numbers or the names of hosts, users and processes.\n",
            census.read, census.read == 1 ? "" : "s");
    if (census.denied)
        fprintf(stderr, "%zu more could not be read by this user, and are unreadable in it too.\n", census.denied);
    fputs("To replay it, unpack it into an empty folder DIR and run `hwtally doctor --root DIR`.\n", stderr);
}

int capture_finish(struct capture *capture, struct hwtally *tally, struct arena *arena, struct hwtally_error *error)
{
    struct redacted tree;
    struct census census = {0};
    char *bytes = NULL;
    size_t length = 0;

    TRY(try_every_metric(tally, arena, error));
    TRY(snapshot_finish(&snapshot, error));
    bool is_packed = redact(&snapshot, arena, &tree) && pack(&tree, &bytes, &length, &census);
    int code = is_packed ? write_file(capture, bytes, length, error) : FAIL_NO_MEMORY(error);
    free(bytes);
    if (!code)
        report(capture, census);
    return code;
}

void capture_close(struct capture *capture)
{
    if (!capture->file)
        return;
    fclose(capture->file);
    unlink(capture->path);
}
