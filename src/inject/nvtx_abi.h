/* nvtx_abi.h: as much of NVTX's interface to tools as we use. The tests compare it with NVIDIA's headers. */
#ifndef INJECT_NVTX_ABI_H
#define INJECT_NVTX_ABI_H

#include <stddef.h>
#include <stdint.h>

enum {
    NVTX_EXPORT_OF_CALLBACKS = 1
};

enum nvtx_module {
    NVTX_MODULE_CORE = 1,
    NVTX_MODULE_DOMAINS = 5,
};

enum nvtx_core_slot {
    NVTX_SLOT_PUSH_EVENT = 8,
    NVTX_SLOT_PUSH_NARROW = 9,
    NVTX_SLOT_PUSH_WIDE = 10,
    NVTX_SLOT_POP = 11,
    NVTX_SLOT_NAME_THREAD_NARROW = 14,
    NVTX_SLOT_NAME_THREAD_WIDE = 15,
};

enum nvtx_domain_slot {
    NVTX_SLOT_DOMAIN_PUSH = 4,
    NVTX_SLOT_DOMAIN_POP = 5,
    NVTX_SLOT_REGISTER_NARROW = 10,
    NVTX_SLOT_REGISTER_WIDE = 11,
    NVTX_SLOT_CREATE_DOMAIN_NARROW = 12,
    NVTX_SLOT_CREATE_DOMAIN_WIDE = 13,
};

enum nvtx_text_form {
    NVTX_TEXT_NARROW = 1,
    NVTX_TEXT_WIDE = 2,
    NVTX_TEXT_REGISTERED = 3,
};

struct nvtx_event {
    uint64_t unread[4]; /* version, size, category, colour and payload */
    int32_t text_form;
    const void *text;
};

typedef void (*nvtx_function)(void);

struct nvtx_callbacks {
    size_t size;
    /* Each slot points to where the caller keeps that function. Gives 0 if there is no such module. */
    int (*find_slots)(enum nvtx_module module, nvtx_function ***slots, unsigned *count);
};

/* Each library that embeds NVTX calls this once, for slots of its own. With 0 it makes them all do nothing. */
__attribute__((visibility("default"))) int InitializeInjectionNvtx2(const void *(*find_export)(uint32_t id));

#endif
