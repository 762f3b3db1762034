/* own_nvtx.h: loads a tool as NVTX does, for machines that lack NVIDIA's headers. */
#ifndef TESTS_BINDINGS_OWN_NVTX_H
#define TESTS_BINDINGS_OWN_NVTX_H

#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>

#include "../../src/inject/nvtx_abi.h"

enum {
    SLOTS = 16
};

static nvtx_function functions[NVTX_MODULE_DOMAINS + 1][SLOTS], *places[NVTX_MODULE_DOMAINS + 1][SLOTS];

static int find_slots(enum nvtx_module module, nvtx_function ***slots, unsigned *count)
{
    for (size_t i = 1; i < SLOTS; i++)
        places[module][i] = &functions[module][i];
    *slots = places[module];
    *count = SLOTS;
    return 1;
}

static const void *find_export(uint32_t id)
{
    static const struct nvtx_callbacks callbacks = {sizeof callbacks, find_slots};

    return id == NVTX_EXPORT_OF_CALLBACKS ? &callbacks : NULL;
}

static void load_tool(void)
{
    const char *path = secure_getenv("NVTX_INJECTION64_PATH");
    void *tool = path ? dlopen(path, RTLD_LAZY) : NULL;
    int (*initialize)(const void *(*)(uint32_t)) = NULL;

    *(void **)&initialize = tool ? dlsym(tool, "InitializeInjectionNvtx2") : NULL;
    if (!initialize || !initialize(find_export))
        abort();
}

static nvtx_function function_in(enum nvtx_module module, unsigned slot)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;

    pthread_once(&once, load_tool);
    return functions[module][slot];
}

typedef void *nvtxDomainHandle_t;
typedef struct nvtx_event nvtxEventAttributes_t;
#define EVENT(form, member, value) (&(nvtxEventAttributes_t){.text_form = (form), .text = (value)})

#define CORE(slot, result, ...) ((result(*)(__VA_ARGS__))function_in(NVTX_MODULE_CORE, NVTX_SLOT_##slot))
#define DOMAINS(slot, result, ...) ((result(*)(__VA_ARGS__))function_in(NVTX_MODULE_DOMAINS, NVTX_SLOT_##slot))
#define nvtxRangePushA CORE(PUSH_NARROW, int, const char *)
#define nvtxRangePushW CORE(PUSH_WIDE, int, const wchar_t *)
#define nvtxRangePushEx CORE(PUSH_EVENT, int, const struct nvtx_event *)
#define nvtxRangePop CORE(POP, int, void)
#define nvtxNameOsThreadA CORE(NAME_THREAD_NARROW, void, uint32_t, const char *)
#define nvtxNameOsThreadW CORE(NAME_THREAD_WIDE, void, uint32_t, const wchar_t *)
#define nvtxDomainRangePushEx DOMAINS(DOMAIN_PUSH, int, void *, const struct nvtx_event *)
#define nvtxDomainRangePop DOMAINS(DOMAIN_POP, int, void *)
#define nvtxDomainRegisterStringA DOMAINS(REGISTER_NARROW, void *, void *, const char *)
#define nvtxDomainRegisterStringW DOMAINS(REGISTER_WIDE, void *, void *, const wchar_t *)
#define nvtxDomainCreateA DOMAINS(CREATE_DOMAIN_NARROW, void *, const char *)
#define nvtxDomainCreateW DOMAINS(CREATE_DOMAIN_WIDE, void *, const wchar_t *)

#endif
