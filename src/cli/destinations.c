#include "cli/destinations.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/text.h"
#include "output/choice.h"
#include "output/gaps.h"
#include "output/terminal.h"

static int find_format(const char *name, enum verb verb, const struct format **format, struct hwtally_error *error)
{
    unsigned documents = verb == VERB_STAT     ? DOCUMENT_RESULTS | DOCUMENT_RECORDING
                         : verb == VERB_RECORD ? DOCUMENT_RESULTS | DOCUMENT_RECORDING | DOCUMENT_SERIES
                         : verb == VERB_REPORT ? DOCUMENT_RESULTS | DOCUMENT_SERIES
                         : verb == VERB_LIST   ? DOCUMENT_LISTING
                         : verb == VERB_PLAN   ? DOCUMENT_PLAN
                                               : DOCUMENT_DIAGNOSIS;

    return format_find(name, documents, format, error);
}

static int choose_format(const struct arguments *arguments, enum verb verb, struct destination *destination,
                         struct hwtally_error *error)
{
    const char *extension = format_by_extension(destination->path);
    /* A recording's name is never given to text. */
    bool option_decides = !extension || (arguments->outputs.count == 1 && !text_equal(extension, "hwt"));

    if (arguments->separator && (arguments->format || !*arguments->separator))
        return FAIL(error, HWTALLY_ERROR_INVALID, "Use -x with a separator, as in -x, or use --format.",
                    arguments->format ? "-x and --format both choose the format" : "the separator of -x is empty");
    if (arguments->separator && option_decides) {
        destination->format = &perf_format;
        destination->output.separator = text_equal(arguments->separator, "\\t") ? "\t" : arguments->separator;
        return 0;
    }
    return find_format(arguments->format && option_decides ? arguments->format
                       : extension                         ? extension
                                                           : "table",
                       verb, &destination->format, error);
}

static int fail_to_write(const struct destination *destination, int cause, struct hwtally_error *error)
{
    if (is_out_of_descriptors(cause))
        return error_no_descriptors(error, 16);
    return FAIL(error, HWTALLY_ERROR_SYSTEM,
                cause == ENOENT                      ? "Create its folder, or choose another path."
                : cause == ENOSPC || cause == EDQUOT ? "Free some space, or choose another path."
                                                     : "Choose a file that you may write.",
                "cannot write %.300s: %s", destination->path ? destination->path : "the output", strerror(cause));
}

static bool is_same_file(const struct stat *file, const char *path)
{
    struct stat other;

    return path && stat(path, &other) == 0 && other.st_dev == file->st_dev && other.st_ino == file->st_ino;
}

/* Opening a standard stream's file again, under any name, would cut off what the command and others wrote to it. */
static void use_stream_if_same(struct destination *destination, FILE *stream)
{
    struct stat file;

    if (fstat(fileno(stream), &file) != 0 || !is_same_file(&file, destination->path))
        return;
    destination->path = NULL;
    destination->output.file = stream;
}

static int check_is_no_input(const struct arguments *arguments, const struct destinations *destinations, int fd,
                             struct hwtally_error *error)
{
    const char *path = destinations->at[destinations->count - 1].path;
    bool is_input = false;
    struct stat file;

    if (fstat(fd, &file) != 0 || !S_ISREG(file.st_mode))
        return 0;
    for (size_t i = 0; i + 1 < destinations->count; i++)
        if (is_same_file(&file, destinations->at[i].path))
            return FAIL(error, HWTALLY_ERROR_INVALID, "Give each output a file of its own.",
                        "%.300s is named twice as an output", path);
    for (size_t i = 0; i < arguments->catalogs.count; i++)
        is_input |= is_same_file(&file, arguments->catalogs.at[i]);
    for (char **operand = arguments->operands;
         *operand && (operand == arguments->operands || arguments->reads_operands); operand++)
        is_input |= is_same_file(&file, *operand);
    if (!is_input)
        return 0;
    return FAIL(error, HWTALLY_ERROR_INVALID, "Choose another file.", "the output %.300s is also an input", path);
}

static int open_file(const struct arguments *arguments, struct destinations *destinations, struct hwtally_error *error)
{
    struct destination *destination = &destinations->at[destinations->count - 1];
    int fd = open(destination->path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);

    destination->is_new = fd >= 0;
    if (fd < 0 && errno == EEXIST)
        fd = open(destination->path, O_WRONLY | O_CREAT | O_CLOEXEC | O_NOCTTY, 0666);
    if (fd < 0)
        return fail_to_write(destination, errno, error);
    destination->output.file = fdopen(fd, "w");
    if (!destination->output.file) {
        close(fd);
        return FAIL_NO_MEMORY(error);
    }
    /* An empty write finds a device that takes nothing, as /dev/full does. */
    if (write(fd, "", 0) < 0)
        return fail_to_write(destination, errno, error);
    return check_is_no_input(arguments, destinations, fd, error);
}

static int check_recording(const struct arguments *arguments, struct destinations *destinations,
                           const struct destination *destination, struct hwtally_error *error)
{
    struct stat file;
    bool is_there = destination->path && stat(destination->path, &file) == 0;

    if (!destination->path || (is_there && !S_ISREG(file.st_mode)))
        return FAIL(error, HWTALLY_ERROR_INVALID, "Name a file with -o, as in -o run.hwt.",
                    "a recording can be written only to a file");
    if (destinations->recording)
        return FAIL(error, HWTALLY_ERROR_INVALID, "Name one, and copy it afterwards.", "two recordings are asked for");
    if (is_there && file.st_size && !arguments->force)
        return FAIL(error, HWTALLY_ERROR_INVALID, "Choose another name, or replace it with --force.",
                    "the recording %.300s is there already", destination->path);
    destinations->recording = destination->path;
    return 0;
}

int destinations_open(struct arguments *arguments, enum verb verb, FILE *by_default, struct destinations *destinations,
                      struct hwtally_error *error)
{
    for (size_t i = 0; i == 0 || i < arguments->outputs.count; i++) {
        const char *name = arguments->outputs.count ? arguments->outputs.at[i] : NULL;
        struct destination destination = {0};
        if (!name || text_equal(name, "-"))
            destination.output.file = name ? stdout : by_default;
        else
            TRY(output_path(name, verb & (VERB_STAT | VERB_RECORD), &arguments->arena, &destination.path, error));
        TRY(choose_format(arguments, verb, &destination, error));
        use_stream_if_same(&destination, stdout);
        use_stream_if_same(&destination, stderr);
        if (destination.format == &hwt_format)
            TRY(check_recording(arguments, destinations, &destination, error));
        if (!LIST_PUSH(&arguments->arena, destinations, destination))
            return FAIL_NO_MEMORY(error);
        if (destination.path)
            TRY(open_file(arguments, destinations, error));
        else if (name && fcntl(fileno(destination.output.file), F_GETFD) < 0)
            return fail_to_write(&destination, errno, error);
    }
    return 0;
}

bool destinations_reach(const struct destinations *destinations, const FILE *stream)
{
    for (size_t i = 0; i < destinations->count; i++)
        if (destinations->at[i].output.file == stream)
            return true;
    return false;
}

int destinations_extend_request(const struct destinations *destinations, struct arena *arena, const char **request,
                                struct hwtally_error *error)
{
    for (size_t i = 0; i < destinations->count; i++) {
        const char *metrics = destinations->at[i].format->metrics;
        if (metrics && !(*request = arena_format(arena, "%s,%s", *request, metrics)))
            return FAIL_NO_MEMORY(error);
    }
    return 0;
}

int destinations_add_table(struct destinations *destinations, struct arena *arena, struct hwtally_error *error)
{
    struct destination table = {.format = &table_format, .output = {.file = stderr}};

    return LIST_PUSH(arena, destinations, table) ? 0 : FAIL_NO_MEMORY(error);
}

/* ---- Writing ---- */

static void do_nothing(int number)
{
    (void)number;
}

/* A handler, unlike SIG_IGN, does not reach the command. */
void destinations_survive_failures(void)
{
    static const int numbers[] = {SIGPIPE, SIGXFSZ};
    struct sigaction before;

    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        if (sigaction(numbers[i], NULL, &before) == 0 && before.sa_handler == SIG_DFL)
            sigaction(numbers[i], &(struct sigaction){.sa_handler = do_nothing, .sa_flags = SA_RESTART}, NULL);
}

/* Empties the file, now that there is something to put in it. */
static void start_writing(struct destination *destination)
{
    FILE *file = destination->output.file;
    struct stat status;

    if (destination->is_started)
        return;
    destination->is_started = true;
    destination->output.series = &destination->series;
    bool is_file = destination->path && fstat(fileno(file), &status) == 0 && S_ISREG(status.st_mode);
    if (is_file && !is_same_file(&status, destination->path)) { /* the command has removed it, as `make clean` may */
        fclose(file);
        if (!(destination->output.file = fopen(destination->path, "we")))
            destination->failure = errno;
    } else if (is_file && status.st_size && ftruncate(fileno(file), 0) != 0) {
        destination->failure = errno;
    }
    destination->is_new = false;
    if (!destination->failure && destination->format == &table_format)
        output_fit_terminal(&destination->output);
}

static void flush(struct destination *destination)
{
    if (fflush(destination->output.file) != 0 || ferror(destination->output.file))
        destination->failure = errno ? errno : EIO;
}

bool destinations_write_sample(struct destinations *destinations, const struct results *results,
                               const struct hwtally_sample *sample, bool is_live)
{
    const double longest_wait = 0.1;
    bool is_due = is_live && (!sample->number ||
                              sample->time + (double)results->period_ns / 1e9 >= destinations->flushed + longest_wait);
    bool has_reader = destinations->recording != NULL, had_reader = false;

    for (struct destination *destination = destinations->at; destination < destinations->at + destinations->count;
         destination++) {
        if (!destination->format->write_sample)
            continue;
        had_reader = destination->has_samples = true;
        start_writing(destination);
        if (destination->failure)
            continue;
        destination->format->write_sample(&destination->output, results, sample);
        if (is_due || ferror_unlocked(destination->output.file))
            flush(destination);
        has_reader |=
            !destination->failure && (destination->format != &table_format || destination->output.shows_samples);
    }
    destinations->flushed = is_due ? sample->time : destinations->flushed;
    for (size_t i = 0; !has_reader && had_reader && i < destinations->count; i++)
        if (destinations->at[i].failure)
            return false;
    return true;
}

static void write_document(const struct destination *destination, const struct document *document)
{
    const struct format *format = destination->format;
    const struct output *output = &destination->output;

    if (document->results && destination->has_samples && format->write_summary)
        format->write_summary(output, document->results);
    else if (document->results && !destination->has_samples && format->write_results)
        format->write_results(output, document->results);
    else if (document->listing)
        format->write_listing(output, document->listing);
    else if (document->plan)
        format->write_plan(output, document->plan);
    else if (document->diagnosis)
        format->write_diagnosis(output, document->diagnosis);
}

static bool has_table(const struct destinations *destinations)
{
    for (size_t i = 0; i < destinations->count; i++)
        if (destinations->at[i].format == &table_format && !destinations->at[i].path && !destinations->at[i].failure)
            return true;
    return false;
}

/* Only a table and JSON have a place for a warning. A table names the metrics, but not the columns that lack one. */
static void show_warnings(const struct destinations *destinations, const struct results *results)
{
    for (size_t i = 0; i < destinations->count; i++)
        if (destinations->at[i].format == &json_format && destinations->at[i].output.file == stderr)
            return;
    for (size_t i = 0; i < destinations->count; i++) {
        const struct format *format = destinations->at[i].format;
        if (format->has_gaps && (format->metrics || !has_table(destinations)))
            gaps_write(stderr, &destinations->at[i].series);
    }
    for (size_t i = 0; !has_table(destinations) && i < results->warnings.count; i++) {
        fputs("hwtally: warning: ", stderr);
        terminal_put(stderr, results->warnings.at[i]);
        fputc('\n', stderr);
    }
}

int destinations_write(struct destinations *destinations, const struct document *document, struct hwtally_error *error)
{
    int code = 0;

    destinations_survive_failures();
    for (struct destination *destination = destinations->at; destination < destinations->at + destinations->count;
         destination++) {
        if (destination->format == &hwt_format)
            continue;
        start_writing(destination);
        if (!destination->failure) {
            write_document(destination, document);
            flush(destination);
        }
        if (destination->failure && destination->failure != EPIPE && !code)
            code = fail_to_write(destination, destination->failure, error);
    }
    /* A measurement may not be repeatable, so it is shown after all. */
    if (document->results && (code || document->is_otherwise_lost) && document->is_measured && !has_table(destinations))
        table_format.write_results(&(struct output){.file = stderr}, document->results);
    else if (document->results)
        show_warnings(destinations, document->results);
    return code;
}

void destinations_close(struct destinations *destinations)
{
    for (size_t i = 0; i < destinations->count; i++) {
        struct destination *destination = &destinations->at[i];
        struct stat file;
        arena_free(&destination->series.notes.arena);
        if (destination->path && destination->output.file)
            fclose(destination->output.file);
        if (destination->path && destination->is_new && stat(destination->path, &file) == 0 && !file.st_size)
            unlink(destination->path);
    }
}
