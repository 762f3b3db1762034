#include "cli/destinations.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/text.h"

static const struct format *const formats[] = {&table_format, &csv_format, &json_format, &jsonl_format};

static bool serves(const struct format *format, enum verb verb)
{
    return verb == VERB_STAT   ? format->write_results != NULL
           : verb == VERB_LIST ? format->write_listing != NULL
           : verb == VERB_PLAN ? format->write_plan != NULL
                               : format->write_diagnosis != NULL;
}

static int find_format(const char *name, enum verb verb, const struct format **format, struct hwtally_error *error)
{
    char known[100] = "";

    for (size_t i = 0; i < COUNT_OF(formats); i++) {
        if (!serves(formats[i], verb))
            continue;
        *format = formats[i];
        if (text_equal_any_case(name, formats[i]->name))
            return 0;
        text_append(known, sizeof known, "%s%s", *known ? ", " : "", formats[i]->name);
    }
    error_set(error, HWTALLY_ERROR_INVALID, "", "this command cannot write the format '%.60s'", name);
    error_set_remedy(error, "Choose one of %s, with --format or the file's extension.", known);
    return HWTALLY_ERROR_INVALID;
}

/* An extension that promises a format must not get a table under its name. */
static const char *format_by_extension(const char *path)
{
    static const char *const extensions[] = {"csv", "json", "jsonl", "html", "hwt", "trace", "xpuinfo"};
    const char *dot = path ? strrchr(path, '.') : NULL;

    for (size_t i = 0; dot && i < COUNT_OF(extensions); i++)
        if (text_equal_any_case(dot + 1, extensions[i]))
            return extensions[i];
    return NULL;
}

static int choose_format(const struct arguments *arguments, enum verb verb, struct destination *destination,
                         struct hwtally_error *error)
{
    const char *extension = format_by_extension(destination->path);
    bool option_decides = !extension || arguments->outputs.count == 1;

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

static const char *first_variable(const char *const *names)
{
    for (; *names; names++) {
        const char *value = getenv(*names);
        if (value && *value && !strchr(value, '/'))
            return value;
    }
    return "0";
}

static int expand_path(const char *pattern, struct arena *arena, const char **path, struct hwtally_error *error)
{
    static const char *const ranks[] = {"OMPI_COMM_WORLD_RANK", "PMI_RANK", "PMIX_RANK", "RANK", "SLURM_PROCID", NULL};
    static const char *const jobs[] = {"SLURM_JOB_ID", "PBS_JOBID", "LSB_JOBID", "TORCHELASTIC_RUN_ID", NULL};
    char text[PATH_MAX + 1] = "", host[256] = "";

    for (const char *at = pattern; *at; at++) {
        if (*at != '%' || *++at == '%')
            text_append(text, sizeof text, "%c", *at);
        else if (*at == 'r' || *at == 'j')
            text_append(text, sizeof text, "%s", first_variable(*at == 'r' ? ranks : jobs));
        else if (*at == 'p')
            text_append(text, sizeof text, "%d", (int)getpid());
        else if (*at == 'h' && gethostname(host, sizeof host - 1) == 0)
            text_append(text, sizeof text, "%s", host);
        else
            return FAIL(error, HWTALLY_ERROR_INVALID, "Use %r, %j, %h or %p, and %% for a percent sign.",
                        "the output '%.300s' has an unknown placeholder", pattern);
    }
    *path = arena_string(arena, text);
    return *path ? 0 : FAIL_NO_MEMORY(error);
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
    if (!is_input && !is_same_file(&file, arguments->operands[0]))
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

int destinations_open(struct arguments *arguments, enum verb verb, FILE *by_default, struct destinations *destinations,
                      struct hwtally_error *error)
{
    for (size_t i = 0; i == 0 || i < arguments->outputs.count; i++) {
        const char *name = arguments->outputs.count ? arguments->outputs.at[i] : NULL;
        struct destination destination = {0};
        if (!name || text_equal(name, "-"))
            destination.output.file = name ? stdout : by_default;
        else
            TRY(expand_path(name, &arguments->arena, &destination.path, error));
        TRY(choose_format(arguments, verb, &destination, error));
        use_stream_if_same(&destination, stdout);
        use_stream_if_same(&destination, stderr);
        if (!LIST_PUSH(&arguments->arena, destinations, destination))
            return FAIL_NO_MEMORY(error);
        if (destination.path)
            TRY(open_file(arguments, destinations, error));
        else if (name && fcntl(fileno(destination.output.file), F_GETFD) < 0)
            return fail_to_write(&destination, errno, error);
    }
    return 0;
}

static void write_document(const struct format *format, struct output *output, const struct document *document)
{
    const char *no_colour = getenv("NO_COLOR"), *terminal = getenv("TERM");
    struct winsize size;

    if (format == &table_format && ioctl(fileno(output->file), TIOCGWINSZ, &size) == 0) {
        output->width = size.ws_col;
        output->in_colour = !(no_colour && *no_colour) && terminal && !text_equal(terminal, "dumb");
    }
    if (document->results)
        format->write_results(output, document->results);
    else if (document->listing)
        format->write_listing(output, document->listing);
    else if (document->plan)
        format->write_plan(output, document->plan);
    else
        format->write_diagnosis(output, document->diagnosis);
}

/* Gives 0 or an errno. */
static int write_to(struct destination *destination, const struct document *document)
{
    FILE *file = destination->output.file;
    struct stat status;

    bool is_file = destination->path && fstat(fileno(file), &status) == 0 && S_ISREG(status.st_mode);
    if (is_file && !is_same_file(&status, destination->path)) { /* the command has removed it, as `make clean` may */
        fclose(file);
        file = destination->output.file = fopen(destination->path, "we");
        if (!file)
            return errno;
    } else if (is_file && status.st_size && ftruncate(fileno(file), 0) != 0) {
        return errno;
    }
    destination->is_new = false;
    write_document(destination->format, &destination->output, document);
    return fflush(file) == 0 && !ferror(file) ? 0 : errno ? errno : EIO;
}

int destinations_write(struct destinations *destinations, const struct document *document, struct hwtally_error *error)
{
    int code = 0;

    /* One reader that has gone, or one file past its limit, must not cost the other outputs. */
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    for (size_t i = 0; i < destinations->count; i++) {
        int cause = write_to(&destinations->at[i], document);
        if (cause && cause != EPIPE && !code)
            code = fail_to_write(&destinations->at[i], cause, error);
    }
    if (code && document->results) /* a measurement may not be repeatable, so it is shown after all */
        write_document(&table_format, &(struct output){.file = stderr}, document);
    return code;
}

void destinations_close(struct destinations *destinations)
{
    for (size_t i = 0; i < destinations->count; i++) {
        const struct destination *destination = &destinations->at[i];
        if (destination->path && destination->output.file)
            fclose(destination->output.file);
        if (destination->path && destination->is_new)
            unlink(destination->path);
    }
}
