/* reader.h: what the files of the NVML backend share. */
#ifndef SOURCES_NVML_READER_H
#define SOURCES_NVML_READER_H

#include "sources/gpu/backend.h"
#include "sources/nvml/api.h"

/* A call that an old library may lack. */
#define NV_CALL(function, ...) ((function) ? (function)(__VA_ARGS__) : NV_FUNCTION_NOT_FOUND)

struct nvml {
    struct host *host;
    struct nv_api api;
    bool may_have_call_out; /* a GPU hung while it was listed, so NVML must stay up */
};

struct nvml_gpu {
    unsigned index;
    const char *pci; /* or NULL */
    bool has_mig;
};

struct nvml_reader {
    const struct nvml *nvml;
    const struct nv_api *api;
    const struct nvml_gpu *gpu;
    bool is_reached; /* not until it is first read, nor after it was lost */
    void *handle;
    int loss; /* why it is not reached */

    struct nv_gpm_request *gpm; /* its samples are the reader's */
    uint64_t gpm_sampled_ns;    /* of `earlier`; 0 if there is none */

    bool has_read_loads;
    uint64_t last_load_us;
};

/* On failure `why` gets the loader's message. */
bool nvml_load(struct nv_api *api, char *why, size_t why_size);
/* What an error means, and what to do about it. `cause` may be NULL. */
struct condition nvml_explain(struct host *host, int result, const char **cause);

/* Gives an enum nv_result. A GPU that is lost or hangs is listed too, with what is known of it. */
int nvml_list_gpus(struct nvml *nvml, struct arena *arena, struct gpu_sightings *sightings);
/* `address` has room for PCI_TEXT_SIZE. */
bool nvml_read_address(const struct nv_api *api, void *handle, char *address);

/* Gets a handle if there is none. Gives an enum nv_result. */
int nvml_reach(struct nvml_reader *reader);
/* The answer for a call that failed. If the GPU is gone, it is no longer reached. */
struct gpu_answer nvml_failure(struct nvml_reader *reader, int result);
/* NVML marks a value that it lacks by filling it with ones, in 32 bits or 64. */
struct gpu_answer nvml_level(struct nvml_reader *reader, int result, uint64_t raw, double scale);
/* The same for activity, which NVML does not know of a GPU that is split with MIG. */
struct gpu_answer nvml_activity(struct nvml_reader *reader, int result, unsigned percent);

void nvml_read(void *opaque, uint64_t wanted, struct gpu_answer answers[GPU_QUANTITIES]);
void nvml_read_clients(void *opaque, const pid_t *pids, size_t pid_count, struct arena *arena,
                       struct gpu_clients *clients);

#define NVML_GPM_QUANTITIES                                                                                            \
    (GPU_BIT(GPU_SM_BUSY) | GPU_BIT(GPU_SM_OCCUPANCY) | GPU_BIT(GPU_TENSOR_BUSY) | GPU_BIT(GPU_FP64_BUSY) |            \
     GPU_BIT(GPU_FP32_BUSY) | GPU_BIT(GPU_FP16_BUSY) | GPU_BIT(GPU_MEMORY_BANDWIDTH_USED))

void nvml_read_gpm(struct nvml_reader *reader, struct gpu_answer answers[GPU_QUANTITIES]);
void nvml_close_gpm(struct nvml_reader *reader);

#endif
