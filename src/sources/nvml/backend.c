/* backend.c: NVIDIA's GPUs through NVML: starting it, and finding them. */
#include <stdlib.h>

#include "base/text.h"
#include "sources/gpu/bus.h"
#include "sources/nvml/reader.h"

enum {
    MOST_GPUS = 1024,
    MOST_PARTS = 64
};

static const char *read_text(int (*function)(void *gpu, char *text, unsigned size), void *handle, struct arena *arena)
{
    char text[NV_TEXT_SIZE + 1] = "";

    return NV_CALL(function, handle, text, NV_TEXT_SIZE) == NV_OK && *text ? arena_string(arena, text) : NULL;
}

static const char *read_address(const struct nv_api *api, void *handle, struct arena *arena)
{
    struct nv_pci pci = {0};
    char address[PCI_TEXT_SIZE];

    if (NV_CALL(api->pci, handle, &pci) != NV_OK)
        return NULL;
    pci.address[sizeof pci.address - 1] = pci.short_address[sizeof pci.short_address - 1] = '\0';
    if (pci_normalise(pci.address, address) || pci_normalise(pci.short_address, address))
        return arena_string(arena, address);
    return arena_format(arena, "%04x:%02x:%02x.0", pci.domain, pci.bus, pci.device);
}

static bool list_parts(const struct nv_api *api, void *handle, struct arena *arena, struct string_list *uuids)
{
    unsigned mode = 0, pending, room = 0;

    if (NV_CALL(api->mig_mode, handle, &mode, &pending) != NV_OK || mode != NV_MIG_ENABLED)
        return false;
    if (NV_CALL(api->mig_room, handle, &room) != NV_OK)
        return true;
    for (unsigned i = 0; i < room && i < MOST_PARTS; i++) {
        void *part;
        const char *uuid = NV_CALL(api->mig_by_index, handle, i, &part) ? NULL : read_text(api->uuid, part, arena);
        if (uuid && !LIST_PUSH(arena, uuids, uuid))
            break;
    }
    return true;
}

/* A GPU that is lost cannot say where it is. The driver's own list can, if it has the same GPUs: both are in PCI order.
 */
static const char *guess_address(const struct nvml *nvml, unsigned index, unsigned count, struct arena *arena)
{
    struct string_list addresses;

    if (!root_list(&nvml->host->root, arena, &addresses, "/proc/driver/nvidia/gpus") || addresses.count != count)
        return NULL;
    qsort(addresses.at, count, sizeof *addresses.at, text_compare_pointers);
    return addresses.at[index];
}

static int list_gpus(const struct nvml *nvml, struct arena *arena, struct gpu_sightings *sightings)
{
    const struct nv_api *api = &nvml->api;
    unsigned count = 0;
    int refusal = NV_OK;

    TRY(api->count(&count));
    for (unsigned index = 0; index < count && index < MOST_GPUS; index++) {
        void *handle = NULL;
        int result = api->by_index(index, &handle);
        if (result == NV_NO_PERMISSION) { /* another job's */
            refusal = result;
            continue;
        }
        struct nvml_gpu *gpu = ARENA_NEW(arena, struct nvml_gpu, 1);
        struct gpu_sighting seen = {.vendor = PCI_VENDOR_NVIDIA, .device = gpu};
        if (!gpu)
            return NV_MEMORY;
        if (result == NV_OK) {
            seen.pci = read_address(api, handle, arena);
            seen.uuid = read_text(api->uuid, handle, arena);
            seen.name = read_text(api->name, handle, arena);
            gpu->has_mig = list_parts(api, handle, arena, &seen.part_uuids);
        }
        gpu->index = index;
        gpu->pci = seen.pci = seen.pci ? seen.pci : guess_address(nvml, index, count, arena);
        seen.name = seen.name ? seen.name : "NVIDIA GPU";
        if (!LIST_PUSH(arena, sightings, seen))
            return NV_MEMORY;
    }
    return sightings->count ? NV_OK : refusal;
}

static void stop(void *state)
{
    const struct nvml *nvml = state;

    if (nvml->api.shutdown)
        nvml->api.shutdown();
}

static void *start(struct host *host, struct arena *arena, struct gpu_sightings *sightings, struct condition *condition,
                   const char **cause)
{
    struct nvml *nvml = ARENA_NEW(arena, struct nvml, 1);
    const char *copy = secure_getenv("HWTALLY_NVML_LIBRARY");
    char why[512];

    if (nvml && !nvml_load(&nvml->api, why, sizeof why)) {
        bool is_named = copy && *copy;
        *cause = "no_library";
        *condition = host_condition(
            host, is_named ? HWTALLY_STATUS_FAILED : HWTALLY_STATUS_UNSUPPORTED, "NVML cannot be loaded (%s); %s", why,
            is_named ? "set HWTALLY_NVML_LIBRARY to a libnvidia-ml.so.1, or unset it"
                     : "for an NVIDIA GPU, install its driver's libnvidia-ml, or name one in HWTALLY_NVML_LIBRARY");
        return NULL;
    }
    int result = nvml ? nvml->api.init() : NV_MEMORY;
    if (result == NV_OK) {
        nvml->host = host;
        result = list_gpus(nvml, arena, sightings);
        if (result == NV_OK)
            return nvml;
        stop(nvml);
    }
    *condition = nvml_explain(host, result, cause);
    return NULL;
}

static void *open_reader(void *state, void *device)
{
    const struct nvml *nvml = state;
    struct nvml_reader *reader = malloc(sizeof *reader);

    if (reader)
        *reader = (struct nvml_reader){.nvml = nvml, .api = &nvml->api, .gpu = device};
    return reader;
}

/* Once a GPU has left the bus and come back, the indices may have moved. Its address has not. */
int nvml_reach(struct nvml_reader *reader)
{
    void *handle = NULL;

    if (reader->is_reached)
        return NV_OK;
    int result = reader->gpu->pci ? NV_CALL(reader->api->by_address, reader->gpu->pci, &handle) : NV_NOT_SUPPORTED;
    if (result == NV_NOT_SUPPORTED || result == NV_FUNCTION_NOT_FOUND || result == NV_INVALID_ARGUMENT)
        result = reader->api->by_index(reader->gpu->index, &handle);
    reader->handle = handle;
    reader->is_reached = result == NV_OK;
    reader->loss = result == NV_NOT_FOUND ? NV_GPU_IS_LOST : result;
    return reader->loss;
}

static void close_reader(void *reader)
{
    nvml_close_gpm(reader);
    free(reader);
}

const struct gpu_backend nvml_backend = {
    .name = "nvml",
    .vendor = PCI_VENDOR_NVIDIA,
    .start = start,
    .stop = stop,
    .open = open_reader,
    .read = nvml_read,
    .read_clients = nvml_read_clients,
    .close = close_reader,
};
