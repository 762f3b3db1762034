#include "sources/linux/cgroup_path.h"

#include "base/text.h"

static bool list_has(const char *list, const char *word)
{
    for (const char *end; *list; list = end + (*end == ',')) {
        end = strchrnul(list, ',');
        if (text_span_is(list, (size_t)(end - list), word))
            return true;
    }
    return false;
}

static char *read_once(struct reader *reader, struct sensor *file)
{
    size_t size;
    char *text = file ? reader_read_whole(reader, file, &size) : NULL;

    if (text)
        sensor_close(file);
    return text;
}

/* The lines are "ID:CONTROLLERS:PATH", and v2's has no controllers. */
static const char *find_membership(char *text, const char *controller, bool *is_v1)
{
    const char *unified = NULL;

    for (char *line; (line = strsep(&text, "\n"));) {
        strsep(&line, ":");
        const char *controllers = strsep(&line, ":");
        if (!line || *line != '/')
            continue;
        if ((*is_v1 = list_has(controllers, controller)))
            return line;
        if (!*controllers)
            unified = line;
    }
    return unified;
}

struct mount {
    const char *point;
    const char *below; /* the cgroup's path from there */
};

/* A line is "ID PARENT DEVICE TOP POINT OPTIONS... - TYPE SOURCE OPTIONS". A container often has only its own part of
 * the hierarchy mounted, whose path is then TOP. */
static bool mount_shows(char *line, const char *controller, bool is_v1, const char *cgroup, struct mount *mount)
{
    char *fields[5], *kind = strstr(line, " - ");

    if (!kind || !text_starts_with(kind, is_v1 ? " - cgroup " : " - cgroup2 ") ||
        (is_v1 && !list_has(strrchr(kind, ' ') + 1, controller)))
        return false;
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        if (!(fields[i] = strsep(&line, " ")))
            return false;
    const char *top = text_unescape_octal(fields[3]);
    size_t length = text_equal(top, "/") ? 0 : strlen(top);
    if (strncmp(cgroup, top, length) != 0 || (cgroup[length] && cgroup[length] != '/'))
        return false;
    *mount = (struct mount){text_unescape_octal(fields[4]), cgroup + length};
    return true;
}

static bool find_mount(struct reader *reader, const char *controller, bool is_v1, const char *cgroup,
                       struct mount *mount)
{
    char *text = read_once(reader, reader_add_sensor(reader, "/proc/self/mountinfo"));
    struct mount found;

    if (!text)
        return false;
    if (!*text) { /* a tree without the list has the usual places */
        *mount = (struct mount){
            is_v1 ? arena_format(&reader->arena, "/sys/fs/cgroup/%s", controller) : "/sys/fs/cgroup", cgroup};
        return mount->point != NULL;
    }
    /* A later mount hides an earlier one in the same place. Of the others, the best shows most of what is above. */
    for (char *line; (line = strsep(&text, "\n"));)
        if (mount_shows(line, controller, is_v1, cgroup, &found) &&
            (!mount->point || found.below < mount->below || text_equal(found.point, mount->point)))
            *mount = found;
    return true;
}

static bool list_folders(struct reader *reader, const struct mount *mount, struct string_list *folders)
{
    for (size_t length = text_equal(mount->below, "/") ? 0 : strlen(mount->below);;) {
        const char *folder = arena_format(&reader->arena, "%s%.*s", mount->point, (int)length, mount->below);
        if (!folder || !LIST_PUSH(&reader->arena, folders, folder))
            return false;
        if (!length)
            return true;
        while (mount->below[--length] != '/')
            continue;
    }
}

bool cgroup_path_find(struct reader *reader, const char *controller, struct cgroup_path *path)
{
    static const struct condition none = {HWTALLY_STATUS_UNSUPPORTED,
                                          "the process is in no cgroup that accounts for this; it needs a kernel with "
                                          "the controller, and /proc mounted"};
    static const struct condition not_mounted = {
        HWTALLY_STATUS_UNSUPPORTED,
        "the process's cgroup is not mounted here; mount it at /sys/fs/cgroup, or run in the same container"};
    /* A command starts in our cgroup. */
    pid_t pid = reader->target->kind == HWTALLY_TARGET_PROCESS ? reader->target->pid : 0;
    struct sensor *file =
        pid ? reader_add_sensor(reader, "/proc/%d/cgroup", (int)pid) : reader_add_sensor(reader, "/proc/self/cgroup");
    char *text = read_once(reader, file);
    struct mount mount = {0};

    *path = (struct cgroup_path){0};
    if (!text)
        return false;
    bool has_lines = strstr(text, ":/") != NULL;
    const char *cgroup = find_membership(text, controller, &path->is_v1);
    if (!cgroup) {
        path->absent = has_lines || file->fault == SENSOR_MISSING ? none : reader_reject(reader, file);
        return true;
    }
    if (!find_mount(reader, controller, path->is_v1, cgroup, &mount) ||
        (mount.point && !list_folders(reader, &mount, &path->folders)))
        return false;
    /* A cgroup outside our namespace has a path that climbs out of it. */
    if (!mount.point || strstr(mount.below, "/../") || text_ends_with(mount.below, "/..") ||
        !root_exists(&reader->host->root, "%s", path->folders.at[0]))
        path->absent = not_mounted;
    return true;
}
