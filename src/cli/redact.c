/* Of a process, only the files named here are kept, so that one which a source comes to read cannot leak unnoticed. */
#include "cli/redact.h"

#include <fnmatch.h>
#include <stdlib.h>

#include "base/text.h"
#include "cli/alias.h"

#define PROCESS_NAME "process"

struct redactor {
    struct aliases aliases;
    struct string_list cgroup_mounts;
    FILE *file; /* where the path or content in hand is written */
    char *buffer;
    size_t size;
};

/* Writes what may be kept of a line, which it may change. Gives false for a line that is left out. */
typedef bool line_filter(struct redactor *redactor, char *line);

static bool matches(const char *const *patterns, const char *text)
{
    while (*patterns && fnmatch(*patterns, text, FNM_CASEFOLD) != 0)
        patterns++;
    return *patterns != NULL;
}

#define MATCHES(text, ...) matches((const char *const[]){__VA_ARGS__, NULL}, text)

/* ---- Lines ---- */

static bool filter_identifiers(struct redactor *redactor, char *line)
{
    if (MATCHES(line, "serial*:*", "*serial?n*", "*uuid*:*", "*unique?id*", "hive_id*"))
        return false;
    alias_put_text(&redactor->aliases, redactor->file, line, strlen(line));
    return true;
}

static bool filter_status(struct redactor *redactor, char *line)
{
    if (text_starts_with(line, "Name:"))
        return fputs("Name:\t" PROCESS_NAME, redactor->file) >= 0;
    return MATCHES(line, "State:*", "*Pid:*", "*Tgid:*", "Threads:*", "Vm*:*", "Rss*:*", "Sig*:*", "Cap*:*",
                   "Seccomp*:*", "*_allowed*:*", "*ctxt_switches:*") &&
           fputs(line, redactor->file) >= 0;
}

/* A program names its own GPU clients. */
static bool filter_fdinfo(struct redactor *redactor, char *line)
{
    return MATCHES(line, "drm-*", "amd-*", "panfrost-*", "panthor-*", "pos:*", "flags:*", "mnt_id:*", "ino:*",
                   "pasid:*") &&
           !text_starts_with(line, "drm-client-name") && fputs(line, redactor->file) >= 0;
}

static bool filter_sched(struct redactor *redactor, char *line)
{
    return MATCHES(line, "se.*:*", "nr_*:*") && !strchr(line, '(') && fputs(line, redactor->file) >= 0;
}

/* "ID:CONTROLLERS:PATH". A hierarchy with only a name counts nothing. */
static bool filter_cgroup(struct redactor *redactor, char *line)
{
    const char *id = strsep(&line, ":"), *controllers = strsep(&line, ":");

    if (!line || !is_digit(*id))
        return false;
    fprintf(redactor->file, "%lu:", strtoul(id, NULL, 10));
    if (*controllers && !alias_put_controllers(redactor->file, controllers, strlen(controllers)))
        fputs("name=other", redactor->file);
    fputc(':', redactor->file);
    alias_put_path(&redactor->aliases, redactor->file, line, strlen(line));
    return true;
}

/* "ID PARENT DEVICE TOP POINT OPTIONS... - TYPE SOURCE OPTIONS". Only the mounts of cgroups are kept. */
static bool filter_mount(struct redactor *redactor, char *line)
{
    const char *kind = strstr(line, " - "), *options = strrchr(line, ' ');
    char *fields[5];

    if (!kind || !MATCHES(kind, " - cgroup *", " - cgroup2 *"))
        return false;
    const char *type = text_starts_with(kind, " - cgroup2") ? "cgroup2" : "cgroup";
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        if (!(fields[i] = strsep(&line, " ")))
            return false;
    fprintf(redactor->file, "%lu %lu 0:0", strtoul(fields[0], NULL, 10), strtoul(fields[1], NULL, 10));
    for (size_t i = 3; i < COUNT_OF(fields); i++) {
        fputc(' ', redactor->file);
        text_unescape_octal(fields[i]);
        alias_put_path(&redactor->aliases, redactor->file, fields[i], strlen(fields[i]));
    }
    fprintf(redactor->file, " rw - %s %s ", type, type);
    if (!alias_put_controllers(redactor->file, options + 1, strlen(options + 1)))
        fputs("rw", redactor->file);
    redactor->aliases.is_out_of_memory |= !LIST_PUSH(redactor->aliases.arena, &redactor->cgroup_mounts, fields[4]);
    return true;
}

static void put_lines(struct redactor *redactor, const struct snapshot_entry *entry, line_filter *filter)
{
    char *rest = arena_string(redactor->aliases.arena, entry->bytes);

    redactor->aliases.is_out_of_memory |= !rest;
    while (rest && *rest)
        if (filter(redactor, strsep(&rest, "\n")) && rest)
            fputc('\n', redactor->file);
}

/* ---- Files ---- */

static const char *name_of(const char *path)
{
    return strrchr(path, '/') + 1;
}

/* "PID (NAME) STATE ...", where the name may hold brackets and line breaks. */
static void put_stat(struct redactor *redactor, const char *text)
{
    const char *end = strrchr(text, ')');

    if (end)
        fprintf(redactor->file, "%lu (" PROCESS_NAME "%s", strtoul(text, NULL, 10), end);
}

static bool put_process_file(struct redactor *redactor, const struct snapshot_entry *entry)
{
    static const struct {
        const char *pattern;
        line_filter *filter;
    } filters[] = {{"*/fdinfo/*", filter_fdinfo},
                   {"*/status", filter_status},
                   {"*/sched", filter_sched},
                   {"*/cgroup", filter_cgroup},
                   {"*/mountinfo", filter_mount}};
    const char *name = name_of(entry->path);

    if (MATCHES(entry->path, "*/fdinfo/*") && !entry->cause && !strstr(entry->bytes, "drm-"))
        return false;
    for (size_t i = 0; i < COUNT_OF(filters); i++)
        if (MATCHES(entry->path, filters[i].pattern)) {
            put_lines(redactor, entry, filters[i].filter);
            /* An empty list would read as no list, and mean the usual places. */
            if (filters[i].filter == filter_mount && entry->length && ftell(redactor->file) == 0)
                fputs("1 1 0:0 / / rw - rootfs rootfs rw\n", redactor->file);
            return true;
        }
    if (text_equal(name, "stat"))
        put_stat(redactor, entry->bytes);
    else if (text_equal(name, "comm"))
        fputs(entry->length ? PROCESS_NAME "\n" : "", redactor->file);
    else if (MATCHES(name, "statm", "children", "io", "schedstat"))
        fputs(entry->bytes, redactor->file);
    else
        return false;
    return true;
}

static bool is_of_process(const char *path)
{
    return MATCHES(path, "/proc/[0-9]*", "/proc/self/*", "/proc/thread-self/*");
}

static bool is_in(const char *path, const char *folder)
{
    return text_starts_with(path, folder) && (path[strlen(folder)] == '/' || !path[strlen(folder)]);
}

/* Whether it is in a cgroup file system, or outside /sys on the way to one. */
static bool is_of_cgroups(const struct redactor *redactor, const char *path)
{
    bool is_of = is_in(path, "/sys/fs/cgroup");

    for (size_t i = 0; !is_of && i < redactor->cgroup_mounts.count; i++)
        is_of = is_in(path, redactor->cgroup_mounts.at[i]) || is_in(redactor->cgroup_mounts.at[i], path);
    return is_of;
}

static bool is_secret(const char *path)
{
    if (MATCHES(path, "*/format/*", "*/events/*")) /* a PMU's terms and events may have any name */
        return false;
    return MATCHES(name_of(path), "*serial*", "*unique_id", "*uuid", "*guid", "*asset_tag", "wwid", "nguid", "eui",
                   "address", "edid", "vpd*", "config", "rom", "cmdline", "*hostname", "domainname", "boot_id") ||
           MATCHES(path, "/proc/version");
}

static bool put_link(struct redactor *redactor, const struct snapshot_entry *entry)
{
    if (is_of_process(entry->path)
            ? !MATCHES(entry->bytes, "/dev/dri/*", "/dev/accel/*", "/dev/kfd", "pid:\\[*", "cgroup:\\[*")
            : entry->bytes[0] == '/')
        return false;
    if (is_of_cgroups(redactor, entry->path))
        alias_put_path(&redactor->aliases, redactor->file, entry->bytes, entry->length);
    else
        alias_put_text(&redactor->aliases, redactor->file, entry->bytes, entry->length);
    return true;
}

/* Gives false for an entry that is left out. */
static bool put_content(struct redactor *redactor, const struct snapshot_entry *entry)
{
    if (!is_of_cgroups(redactor, entry->path) &&
        !MATCHES(entry->path, "/proc", "/proc/*", "/sys", "/sys/*", "/dev", "/dev/dri", "/dev/dri/*"))
        return false;
    if (entry->type != TAR_FILE)
        return entry->type == TAR_FOLDER || (entry->bytes && put_link(redactor, entry));
    if (is_secret(entry->path))
        return false;
    if (is_of_process(entry->path))
        return entry->bytes && put_process_file(redactor, entry);
    if (entry->bytes && strlen(entry->bytes) == entry->length && !MATCHES(entry->path, "*/gpu_metrics"))
        put_lines(redactor, entry, filter_identifiers);
    else if (entry->bytes)
        fwrite(entry->bytes, 1, entry->length, redactor->file);
    return true;
}

static void put_path(struct redactor *redactor, const struct snapshot_entry *entry)
{
    /* The files in a cgroup have the kernel's names. */
    size_t length = entry->type == TAR_FILE ? (size_t)(name_of(entry->path) - entry->path) : strlen(entry->path);

    if (!is_of_cgroups(redactor, entry->path))
        length = 0;
    alias_put_path(&redactor->aliases, redactor->file, entry->path, length);
    alias_put_text(&redactor->aliases, redactor->file, entry->path + length, strlen(entry->path + length));
}

/* Takes what has been written, and starts afresh. */
static const char *take(struct redactor *redactor, size_t *length)
{
    *length = (size_t)ftell(redactor->file);
    bool is_whole = fputc('\0', redactor->file) != EOF && fflush(redactor->file) == 0 && !ferror(redactor->file);
    const char *bytes = is_whole ? arena_copy(redactor->aliases.arena, redactor->buffer, *length + 1, 1) : NULL;

    rewind(redactor->file);
    redactor->aliases.is_out_of_memory |= !bytes;
    return bytes;
}

bool redact(const struct snapshot *snapshot, struct arena *arena, struct redacted *result)
{
    struct redactor redactor = {.aliases.arena = arena};
    size_t length;

    *result = (struct redacted){0};
    redactor.file = open_memstream(&redactor.buffer, &redactor.size);
    if (!redactor.file)
        return false;
    /* The mounts come first, as they say which paths are private. */
    for (size_t i = 0; i < snapshot->entries.count; i++) {
        const struct snapshot_entry *entry = snapshot->entries.at[i];
        if (entry->bytes && MATCHES(entry->path, "/proc/*/mountinfo"))
            put_lines(&redactor, entry, filter_mount);
    }
    rewind(redactor.file);
    for (size_t i = 0; i < snapshot->entries.count && !redactor.aliases.is_out_of_memory; i++) {
        const struct snapshot_entry *entry = snapshot->entries.at[i];
        struct snapshot_entry kept = *entry;
        if (!put_content(&redactor, entry))
            continue;
        const char *bytes = take(&redactor, &kept.length);
        kept.bytes = entry->bytes ? bytes : NULL;
        put_path(&redactor, entry);
        kept.path = take(&redactor, &length);
        redactor.aliases.is_out_of_memory |= !LIST_PUSH(arena, &result->entries, kept);
    }
    fclose(redactor.file);
    free(redactor.buffer);
    return !redactor.aliases.is_out_of_memory;
}
