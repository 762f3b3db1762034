#include "sources/gpu/visible.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/text.h"

enum {
    ENTRY_SIZE = 128,
    MOST_SEATS = 1024
};

/* What a runtime counts as a device: a GPU, or a part of one. */
struct seat {
    struct gpu *gpu; /* NULL if we do not see it */
    const char *uuid;
};

/* One vendor's devices, in its runtime's order as far as that is known. */
struct lineup {
    struct seat *seats;
    size_t count;
    bool is_ordered;   /* a number in a variable can be told to mean one of them */
    bool is_uncertain; /* their places may not be the runtime's numbers */
};

static bool variable_is(const char *name, const char *value)
{
    const char *text = getenv(name);

    return text && text_equal(text, value);
}

static void line_up_by_address(struct gpu_inventory *inventory, uint16_t vendor, struct lineup *lineup)
{
    *lineup = (struct lineup){.seats = lineup->seats};
    for (struct gpu *gpu = inventory->gpus; gpu < inventory->gpus + inventory->count; gpu++) {
        if (gpu->vendor != vendor || lineup->count == MOST_SEATS)
            continue;
        lineup->seats[lineup->count++] = (struct seat){gpu, gpu->device.info.uuid};
        gpu->is_visible = false;
    }
}

static bool are_alike(const struct lineup *lineup)
{
    for (size_t i = 1; i < lineup->count; i++)
        if (!text_equal(lineup->seats[i].gpu->device.info.name, lineup->seats[0].gpu->device.info.name))
            return false;
    return true;
}

static bool all_have_addresses(const struct lineup *lineup)
{
    return lineup->count < 2 || lineup->seats[lineup->count - 1].gpu->device.info.pci;
}

static void publish(const struct lineup *lineup)
{
    for (size_t i = 0; i < lineup->count; i++) {
        struct gpu *gpu = lineup->seats[i].gpu;
        if (!gpu || gpu->device.info.visible_index >= 0)
            continue;
        gpu->is_visible = true;
        gpu->device.info.visible_index = lineup->is_ordered && !lineup->is_uncertain ? (int)i : -1;
    }
}

/* ---- Lists of numbers and UUIDs ---- */

enum {
    INVALID = -1,
    UNKNOWABLE = -2
};

static bool take_entry(const char **list, char buffer[ENTRY_SIZE], char **entry)
{
    size_t length = strcspn(*list, ",");

    if (!**list)
        return false;
    snprintf(buffer, ENTRY_SIZE, "%.*s", (int)length, *list);
    *entry = text_trim(buffer);
    *list += length + ((*list)[length] == ',');
    return true;
}

static const struct string_list *parts_of(const struct gpu *gpu)
{
    static const struct string_list none;

    return gpu && gpu->sightings[BACKEND_NVML] ? &gpu->sightings[BACKEND_NVML]->part_uuids : &none;
}

static bool seat_has_uuid(const struct seat *seat, char *entry)
{
    const struct string_list *parts = parts_of(seat->gpu);

    if (text_starts_with(entry, "MIG-GPU-")) { /* as in MIG-GPU-<the whole GPU's UUID>/1/0 */
        entry[strcspn(entry, "/")] = '\0';
        return uuid_starts_with(seat->uuid, entry + strlen("MIG-"));
    }
    for (size_t i = 0; i < parts->count; i++)
        if (uuid_starts_with(parts->at[i], entry))
            return true;
    return uuid_starts_with(seat->uuid, entry);
}

static int find_seat(const struct lineup *lineup, char *entry)
{
    bool is_part = text_starts_with(entry, "MIG-"), may_be_unseen = is_part;
    size_t matches = 0, found = 0;

    if (is_digit(*entry)) {
        unsigned long index = strtoul(entry, NULL, 10);
        return index >= lineup->count ? INVALID : lineup->is_ordered ? (int)index : UNKNOWABLE;
    }
    if (!is_part && !text_starts_with(entry, "GPU-"))
        return INVALID;
    for (size_t i = 0; i < lineup->count; i++) {
        may_be_unseen |= !lineup->seats[i].uuid;
        if (seat_has_uuid(&lineup->seats[i], entry)) {
            matches++;
            found = i;
        }
    }
    return matches == 1 ? (int)found : !matches && may_be_unseen ? UNKNOWABLE : INVALID;
}

/* Keeps the seats that the list names, in its order, up to its first invalid entry. If one cannot be told, all stay. */
static void narrow(struct lineup *lineup, const char *list)
{
    struct seat *kept = lineup->seats + MOST_SEATS;
    bool is_taken[MOST_SEATS] = {0};
    char buffer[ENTRY_SIZE], *entry;
    size_t count = 0;

    if (!list)
        return;
    while (take_entry(&list, buffer, &entry)) {
        int seat = find_seat(lineup, entry);
        if (seat == UNKNOWABLE) {
            lineup->is_ordered = false;
            return;
        }
        if (seat == INVALID || (is_taken[seat] && !text_starts_with(entry, "MIG-")))
            break;
        if (!is_taken[seat])
            kept[count++] = lineup->seats[seat];
        is_taken[seat] = true;
    }
    memcpy(lineup->seats, kept, count * sizeof *kept);
    lineup->count = count;
    lineup->is_ordered = true;
}

/* ---- The vendors ---- */

/* By default CUDA puts the fastest first, by a rule that it does not publish. Equals stay in PCI order. */
static void mark_nvidia(struct lineup *lineup)
{
    lineup->is_ordered =
        all_have_addresses(lineup) && (are_alike(lineup) || variable_is("CUDA_DEVICE_ORDER", "PCI_BUS_ID"));
    for (size_t i = 0; i < lineup->count; i++)
        lineup->is_uncertain |= parts_of(lineup->seats[i].gpu)->count > 0;
    lineup->is_ordered &= !lineup->is_uncertain;
    narrow(lineup, getenv("CUDA_VISIBLE_DEVICES"));
    publish(lineup);
}

static bool may_open_node(const struct root *root, uint64_t minor)
{
    char path[64];

    snprintf(path, sizeof path, "/dev/dri/renderD%" PRIu64, minor);
    return *root->prefix || access(path, R_OK | W_OK) == 0;
}

static bool read_kfd_node(struct gpu_inventory *inventory, const char *node, struct seat *seat)
{
    const struct root *root = &inventory->host.root;
    uint64_t units, location, domain = 0, minor, unique_id;
    char properties[4096], slot[PCI_TEXT_SIZE];

    if (!root_read(root, properties, sizeof properties, "/sys/class/kfd/kfd/topology/nodes/%s/properties", node) ||
        !text_field_u64(properties, "simd_count", &units) || !units ||
        !text_field_u64(properties, "location_id", &location) ||
        (text_field_u64(properties, "drm_render_minor", &minor) && !may_open_node(root, minor)))
        return false;
    text_field_u64(properties, "domain", &domain);
    *seat = (struct seat){0};
    if (text_field_u64(properties, "unique_id", &unique_id) && unique_id)
        seat->uuid = arena_format(&inventory->host.arena, "GPU-%016" PRIx64, unique_id);
    /* The partitions of one GPU differ in what would be the function. */
    snprintf(slot, sizeof slot, "%04x:%02x:%02x.", (unsigned)domain, (unsigned)(location >> 8 & 0xff),
             (unsigned)(location >> 3 & 0x1f));
    for (struct gpu *gpu = inventory->gpus; gpu < inventory->gpus + inventory->count; gpu++)
        if (gpu->device.info.pci && text_starts_with(gpu->device.info.pci, slot) &&
            (!seat->gpu || (uint64_t)(gpu->device.info.pci[strlen(slot)] - '0') == (location & 7)))
            seat->gpu = gpu;
    return true;
}

/* ROCm counts the nodes of the kernel's KFD topology that it may open. HIP then picks among what ROCm shows, and takes
 * CUDA's variable for its own; where there are NVIDIA GPUs, that was more likely meant for them. */
static void mark_amd(struct gpu_inventory *inventory, struct lineup *lineup, bool has_nvidia)
{
    const char *rocr = getenv("ROCR_VISIBLE_DEVICES"), *hip = getenv("HIP_VISIBLE_DEVICES");
    const char *cuda = getenv("CUDA_VISIBLE_DEVICES");
    struct string_list nodes;

    lineup->is_ordered = true;
    lineup->is_uncertain = lineup->count > 1;
    if (lineup->count &&
        root_list(&inventory->host.root, &inventory->host.arena, &nodes, "/sys/class/kfd/kfd/topology/nodes")) {
        /* With nothing set, a GPU that ROCm lacks can still be used for graphics. */
        for (size_t i = 0; !rocr && !hip && (!cuda || has_nvidia) && i < lineup->count; i++)
            lineup->seats[i].gpu->is_visible = true;
        lineup->count = 0;
        lineup->is_uncertain = false;
        for (size_t i = 0; i < nodes.count && lineup->count < MOST_SEATS; i++)
            lineup->count += read_kfd_node(inventory, nodes.at[i], &lineup->seats[lineup->count]);
    }
    narrow(lineup, rocr);
    narrow(lineup, hip ? hip : has_nvidia ? NULL : cuda);
    lineup->is_uncertain |= !hip && cuda && has_nvidia;
    publish(lineup);
}

/* Level Zero shows each tile of a Data Center GPU Max as a device, unless it is told not to. */
static bool counts_tiles(const struct gpu *gpu)
{
    bool is_max = (gpu->model & 0xfff0) == 0x0bd0 || (gpu->model & 0xfff0) == 0x0b60;

    return is_max && !variable_is("ZE_FLAT_DEVICE_HIERARCHY", "COMPOSITE");
}

static bool mask_has(const char *mask, size_t index)
{
    char buffer[ENTRY_SIZE], *entry;

    while (take_entry(&mask, buffer, &entry))
        if (is_digit(*entry) && strtoul(entry, NULL, 10) == index)
            return true;
    return false;
}

/* The mask is a set of "DEVICE" and "DEVICE.TILE": it never changes the order, and an empty one hides nothing. */
static void mark_intel(struct lineup *lineup)
{
    const char *mask = getenv("ZE_AFFINITY_MASK");
    size_t count = 0;

    lineup->is_ordered =
        all_have_addresses(lineup) && (are_alike(lineup) || variable_is("ZE_ENABLE_PCI_ID_DEVICE_ORDER", "1"));
    for (size_t i = 0; i < lineup->count; i++)
        lineup->is_ordered &= !counts_tiles(lineup->seats[i].gpu);
    if (lineup->is_ordered && mask && *mask && !text_equal(mask, "default")) {
        for (size_t i = 0; i < lineup->count; i++)
            if (mask_has(mask, i))
                lineup->seats[count++] = lineup->seats[i];
        lineup->count = count;
    }
    publish(lineup);
}

bool visible_mark(struct gpu_inventory *inventory)
{
    if (!inventory->count)
        return true;
    struct lineup lineup = {.seats = malloc(sizeof(struct seat) * MOST_SEATS * 2)}; /* half is room for `narrow` */
    if (!lineup.seats)
        return false;
    for (size_t i = 0; i < inventory->count; i++)
        inventory->gpus[i].is_visible = true;
    line_up_by_address(inventory, PCI_VENDOR_NVIDIA, &lineup);
    bool has_nvidia = lineup.count > 0;
    mark_nvidia(&lineup);
    line_up_by_address(inventory, PCI_VENDOR_AMD, &lineup);
    mark_amd(inventory, &lineup, has_nvidia);
    line_up_by_address(inventory, PCI_VENDOR_INTEL, &lineup);
    mark_intel(&lineup);
    free(lineup.seats);
    return true;
}
