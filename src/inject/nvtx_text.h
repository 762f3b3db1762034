/* nvtx_text.h: NVTX's narrow, wide and registered strings, as UTF-8. */
#ifndef INJECT_NVTX_TEXT_H
#define INJECT_NVTX_TEXT_H

#include "inject/nvtx_abi.h"

struct nvtx_text {
    int32_t form; /* an enum nvtx_text_form; any other, or a NULL `at`, is the empty text */
    const void *at;
};

/* Gives the text's length, and writes it if `to` is not NULL. Neither includes a terminator. */
size_t nvtx_text_write(struct nvtx_text text, char *to);

/* A copy that lasts for good, and is the same for equal texts. NULL if the text is empty or memory runs out. */
const char *nvtx_text_keep(struct nvtx_text text);

#endif
