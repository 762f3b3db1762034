/* nvtx.c: libhwtally-nvtx.so, which NVTX loads from NVTX_INJECTION64_PATH. The handle of a domain or of a registered
 * string is its text. NVTX itself makes the calls that get no function here do nothing. */
#include <errno.h>
#include <pthread.h>
#include <unistd.h>

#include "hwtally.h"
#include "inject/nvtx_ranges.h"
#include "model/label.h"

#define NARROW(text) ((struct nvtx_text){NVTX_TEXT_NARROW, text})
#define WIDE(text) ((struct nvtx_text){NVTX_TEXT_WIDE, text})

static int domain_push(const char *domain, const struct nvtx_event *event)
{
    return nvtx_ranges_push(domain, event ? (struct nvtx_text){event->text_form, event->text} : NARROW(NULL));
}

static int push_event(const struct nvtx_event *event)
{
    return domain_push(NULL, event);
}

static int push_narrow(const char *name)
{
    return nvtx_ranges_push(NULL, NARROW(name));
}

static int push_wide(const wchar_t *name)
{
    return nvtx_ranges_push(NULL, WIDE(name));
}

static int pop(void)
{
    return nvtx_ranges_pop(NULL);
}

static const char *create_domain_narrow(const char *name)
{
    return nvtx_text_keep(NARROW(name));
}

static const char *create_domain_wide(const wchar_t *name)
{
    return nvtx_text_keep(WIDE(name));
}

static const char *register_narrow(const char *domain, const char *text)
{
    (void)domain;
    return nvtx_text_keep(NARROW(text));
}

static const char *register_wide(const char *domain, const wchar_t *text)
{
    (void)domain;
    return nvtx_text_keep(WIDE(text));
}

/* A name that is no label is refused there. Programs give either id. */
static void name_thread(uint32_t id, struct nvtx_text name)
{
    int saved_errno = errno;
    char label[LABEL_SIZE] = "";

    if ((id != (uint32_t)gettid() && id != (uint32_t)(uintptr_t)pthread_self()) ||
        nvtx_text_write(name, NULL) >= sizeof label)
        return;
    nvtx_text_write(name, label);
    hwtally_label_thread(label, NULL);
    errno = saved_errno;
}

static void name_thread_narrow(uint32_t id, const char *name)
{
    name_thread(id, NARROW(name));
}

static void name_thread_wide(uint32_t id, const wchar_t *name)
{
    name_thread(id, WIDE(name));
}

static const struct hook {
    enum nvtx_module module;
    unsigned slot;
    nvtx_function function;
} hooks[] = {
    {NVTX_MODULE_CORE, NVTX_SLOT_PUSH_EVENT, (nvtx_function)push_event},
    {NVTX_MODULE_CORE, NVTX_SLOT_PUSH_NARROW, (nvtx_function)push_narrow},
    {NVTX_MODULE_CORE, NVTX_SLOT_PUSH_WIDE, (nvtx_function)push_wide},
    {NVTX_MODULE_CORE, NVTX_SLOT_POP, (nvtx_function)pop},
    {NVTX_MODULE_CORE, NVTX_SLOT_NAME_THREAD_NARROW, (nvtx_function)name_thread_narrow},
    {NVTX_MODULE_CORE, NVTX_SLOT_NAME_THREAD_WIDE, (nvtx_function)name_thread_wide},
    {NVTX_MODULE_DOMAINS, NVTX_SLOT_DOMAIN_PUSH, (nvtx_function)domain_push},
    {NVTX_MODULE_DOMAINS, NVTX_SLOT_DOMAIN_POP, (nvtx_function)nvtx_ranges_pop},
    {NVTX_MODULE_DOMAINS, NVTX_SLOT_REGISTER_NARROW, (nvtx_function)register_narrow},
    {NVTX_MODULE_DOMAINS, NVTX_SLOT_REGISTER_WIDE, (nvtx_function)register_wide},
    {NVTX_MODULE_DOMAINS, NVTX_SLOT_CREATE_DOMAIN_NARROW, (nvtx_function)create_domain_narrow},
    {NVTX_MODULE_DOMAINS, NVTX_SLOT_CREATE_DOMAIN_WIDE, (nvtx_function)create_domain_wide},
};

int InitializeInjectionNvtx2(const void *(*find_export)(uint32_t id))
{
    const struct nvtx_callbacks *callbacks = find_export(NVTX_EXPORT_OF_CALLBACKS);

    if (!callbacks || callbacks->size < sizeof *callbacks || !nvtx_ranges_prepare())
        return 0;
    for (const struct hook *hook = hooks; hook < hooks + sizeof hooks / sizeof *hooks; hook++) {
        nvtx_function **slots = NULL;
        unsigned count = 0;
        if (callbacks->find_slots(hook->module, &slots, &count) && hook->slot < count && slots[hook->slot])
            *slots[hook->slot] = hook->function;
    }
    return 1;
}
