#include "output/prometheus.h"

#include <inttypes.h>

#include "base/text.h"
#include "output/output.h"

#define CPU_TIME "cpu.time."

struct prometheus_family {
    const char *name, *help;
    bool is_counter, is_percent;
    LIST_OF(struct prometheus_series *) series;
};

enum own_family {
    CPU_SECONDS,
    BUILD_INFO,
    GPU_INFO,
    STATUS,
    GAPS,
    SAMPLES,
    MISSED_TICKS,
    INTERVAL,
    AGE
};

#define GAUGE(own_name, text)                                                                                          \
    {                                                                                                                  \
        .name = "hwtally_" own_name, .help = (text)                                                                    \
    }
#define COUNTER(own_name, text)                                                                                        \
    {                                                                                                                  \
        .name = "hwtally_" own_name "_total", .help = (text), .is_counter = true                                       \
    }

static const struct prometheus_family own_families[] = {
    [CPU_SECONDS] = COUNTER("cpu_seconds", "CPU time by mode"),
    [BUILD_INFO] = GAUGE("build_info", "The version of hwtally"),
    [GPU_INFO] = GAUGE("gpu_info", "A GPU that is measured, and its model"),
    [STATUS] = GAUGE("metric_status", "A value that is estimated or partial, or with any other status is missing"),
    [GAPS] = COUNTER("metric_gaps", "Samples that had no number, and that a counter leaves out"),
    [SAMPLES] = COUNTER("samples", "Samples taken"),
    [MISSED_TICKS] = COUNTER("missed_ticks", "Deadlines that passed without a sample"),
    [INTERVAL] = GAUGE("sample_interval_seconds", "The time between samples"),
    [AGE] = GAUGE("sample_age_seconds", "The time since the sample that these values are from"),
};

/* ---- Families ---- */

/* cpu.time.busy and .total are sums of these, so they have families of their own. */
static const char *mode_of(const struct prometheus_metric *metric)
{
    static const char *const modes[] = {"user", "nice", "system", "idle", "iowait", "irq", "softirq", "steal"};

    if (!metric->is_counter || !text_equal(metric->unit, "seconds") || !text_starts_with(metric->name, CPU_TIME))
        return NULL;
    for (size_t i = 0; i < COUNT_OF(modes); i++)
        if (text_equal(metric->name + strlen(CPU_TIME), modes[i]))
            return modes[i];
    return NULL;
}

static bool is_taken(const struct prometheus_page *page, const char *name)
{
    for (size_t i = 0; i < COUNT_OF(own_families); i++)
        if (text_equal(name, own_families[i].name))
            return true;
    return map_get(&page->by_name, name) != NULL;
}

static struct prometheus_family *add_family(struct prometheus_page *page, const struct prometheus_family *model)
{
    struct prometheus_family *family = arena_copy(page->arena, model, 1, sizeof *model);
    bool stored = family && family->name && family->help && LIST_PUSH(page->arena, &page->families, family) &&
                  map_put(&page->by_name, page->arena, family->name, family);

    return stored ? family : NULL;
}

static struct prometheus_family *family_of(struct prometheus_page *page, const struct prometheus_metric *metric)
{
    const struct prometheus_family *by_mode = mode_of(metric) ? &own_families[CPU_SECONDS] : NULL;
    struct prometheus_family *family =
        by_mode ? map_get(&page->by_name, by_mode->name) : map_get(&page->by_metric, metric->name);
    struct prometheus_family model = {.is_counter = metric->is_counter,
                                      .is_percent = text_equal(metric->unit, "percent")};
    unsigned attempt = 0;

    if (family || by_mode)
        return family ? family : add_family(page, by_mode);
    do
        model.name = prometheus_name(metric, attempt++, page->arena);
    while (model.name && is_taken(page, model.name));
    model.help =
        arena_format(page->arena, "%s%s%s", metric->name, *metric->description ? ": " : "", metric->description);
    family = add_family(page, &model);
    return family && map_put(&page->by_metric, page->arena, metric->name, family) ? family : NULL;
}

struct prometheus_series *prometheus_add(struct prometheus_page *page, const struct prometheus_metric *metric,
                                         const struct hwtally_scope *scope)
{
    struct prometheus_family *family = family_of(page, metric);
    struct prometheus_series *series = ARENA_NEW(page->arena, struct prometheus_series, 1);

    if (!family || !series || !LIST_PUSH(page->arena, &family->series, series))
        return NULL;
    *series = (struct prometheus_series){.metric = metric->name, .mode = mode_of(metric), .scope = scope};
    return series;
}

/* ---- Text ---- */

/* Prometheus refuses a whole page for one byte of broken UTF-8, and people read it in a terminal. So such bytes and
 * control characters become the text \xNN. */
static void put_text(FILE *file, const char *text, bool is_quoted)
{
    for (size_t length; *text; text += length) {
        unsigned char byte = (unsigned char)*text;
        length = utf8_length(text);
        bool is_control = byte < ' ' || byte == 0x7f || (length == 2 && byte == 0xc2 && (unsigned char)text[1] < 0xa0);
        if (byte == '\n') {
            fputs("\\n", file);
        } else if (!length || is_control) {
            fprintf(file, "\\\\x%02x", byte);
            length = 1;
        } else {
            if (byte == '\\' || (byte == '"' && is_quoted))
                putc('\\', file);
            for (size_t i = 0; i < length; i++)
                putc(text[i], file);
        }
    }
}

/* A family is announced only once it has a line. */
struct writer {
    FILE *file;
    const struct prometheus_family *announced;
    bool has_labels;
};

static void announce(struct writer *writer, const struct prometheus_family *family)
{
    if (writer->announced == family)
        return;
    writer->announced = family;
    fprintf(writer->file, "# HELP %s ", family->name);
    put_text(writer->file, family->help, false);
    fprintf(writer->file, "\n# TYPE %s %s\n", family->name, family->is_counter ? "counter" : "gauge");
}

static void begin_line(struct writer *writer, const struct prometheus_family *family)
{
    announce(writer, family);
    fputs(family->name, writer->file);
    writer->has_labels = false;
}

static void put_label(struct writer *writer, const char *key, const char *text)
{
    if (!text)
        return;
    fprintf(writer->file, "%c%s=\"", writer->has_labels ? ',' : '{', key);
    put_text(writer->file, text, true);
    putc('"', writer->file);
    writer->has_labels = true;
}

static void put_scope(struct writer *writer, const struct hwtally_scope *scope)
{
    static const char *const keys[] = {"cpu", "gpu", "pci", "uuid"};
    char number[NUMBER_TEXT_SIZE];

    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        const struct hwtally_scope_entry *entry = scope_find(scope, keys[i]);
        if (entry)
            put_label(writer, keys[i], entry->text ? entry->text : number_text(entry->number, number));
    }
}

static void end_line(struct writer *writer, long double number)
{
    char text[NUMBER_TEXT_SIZE];

    fputs(writer->has_labels ? "} " : " ", writer->file);
    if (number >= 0 && number < 0x1p64L && number == (long double)(uint64_t)number)
        fprintf(writer->file, "%" PRIu64 "\n", (uint64_t)number);
    else
        fprintf(writer->file, "%s\n", number_text((double)number, text));
}

/* ---- The page ---- */

static struct condition condition_of(const struct prometheus_page *page, const struct prometheus_series *series)
{
    return page->overall.status ? page->overall : series->condition;
}

static void write_value(struct writer *writer, const struct prometheus_page *page,
                        const struct prometheus_family *family, const struct prometheus_series *series)
{
    if (!status_has_number(condition_of(page, series).status))
        return;
    begin_line(writer, family);
    put_scope(writer, series->scope);
    put_label(writer, "mode", series->mode);
    end_line(writer, family->is_percent ? series->number / 100 : series->number);
}

/* The reason is a comment, since as a label each new wording would start a new series. */
static void write_status(struct writer *writer, const struct prometheus_page *page,
                         const struct prometheus_series *series, const char **last_reason)
{
    struct condition condition = condition_of(page, series);

    if (!condition.status)
        return;
    announce(writer, &own_families[STATUS]);
    if (condition.reason && !text_equal(condition.reason, *last_reason)) {
        fputs("# Why: ", writer->file);
        put_text(writer->file, *last_reason = condition.reason, false);
        putc('\n', writer->file);
    }
    begin_line(writer, &own_families[STATUS]);
    put_label(writer, "metric", series->metric);
    put_scope(writer, series->scope);
    put_label(writer, "status", hwtally_status_name(condition.status));
    end_line(writer, 1);
}

static void write_gaps(struct writer *writer, const struct prometheus_series *series)
{
    if (!series->gaps)
        return;
    begin_line(writer, &own_families[GAPS]);
    put_label(writer, "metric", series->metric);
    put_scope(writer, series->scope);
    end_line(writer, series->gaps);
}

static const struct hwtally_scope *find_gpu(const struct prometheus_page *page, size_t gpu)
{
    for (size_t i = 0; i < page->families.count; i++)
        for (size_t k = 0; k < page->families.at[i]->series.count; k++) {
            const struct hwtally_scope *scope = page->families.at[i]->series.at[k]->scope;
            const struct hwtally_scope_entry *entry = scope_find(scope, "gpu");
            if (entry && entry->number == (double)gpu)
                return scope;
        }
    return NULL;
}

static void write_plain(struct writer *writer, enum own_family family, long double number)
{
    begin_line(writer, &own_families[family]);
    end_line(writer, number);
}

static void write_about(struct writer *writer, const struct prometheus_page *page)
{
    for (size_t gpu = 0; gpu < page->gpu_count; gpu++) {
        const struct hwtally_scope *scope = find_gpu(page, gpu);
        if (!scope)
            continue;
        begin_line(writer, &own_families[GPU_INFO]);
        put_scope(writer, scope);
        put_label(writer, "name", page->gpus[gpu].name);
        end_line(writer, 1);
    }
    begin_line(writer, &own_families[BUILD_INFO]);
    put_label(writer, "version", HWTALLY_VERSION);
    end_line(writer, 1);
    write_plain(writer, SAMPLES, page->samples);
    write_plain(writer, MISSED_TICKS, page->missed_ticks);
    write_plain(writer, INTERVAL, page->interval_seconds);
    write_plain(writer, AGE, page->age_seconds);
}

void prometheus_write(const struct prometheus_page *page, FILE *file)
{
    struct prometheus_family *const *families = page->families.at;
    struct writer writer = {.file = file};
    const char *last_reason = "";

    for (size_t i = 0; i < page->families.count; i++)
        for (size_t k = 0; k < families[i]->series.count; k++)
            write_value(&writer, page, families[i], families[i]->series.at[k]);
    for (size_t i = 0; i < page->families.count; i++)
        for (size_t k = 0; k < families[i]->series.count; k++)
            write_status(&writer, page, families[i]->series.at[k], &last_reason);
    for (size_t i = 0; i < page->families.count; i++)
        for (size_t k = 0; k < families[i]->series.count; k++)
            write_gaps(&writer, families[i]->series.at[k]);
    write_about(&writer, page);
}
