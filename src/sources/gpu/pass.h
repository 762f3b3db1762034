/* pass.h: the calls of struct source on a pass of GPU telemetry. */
#ifndef SOURCES_GPU_PASS_H
#define SOURCES_GPU_PASS_H

#include "model/source.h"

int gpu_pass_open(void *opaque, const struct pass_request *request, void **result, struct hwtally_error *error);
int gpu_pass_begin(void *opaque, struct span *span, uint64_t now_ns, struct hwtally_error *error);
void gpu_pass_read(void *opaque, struct reading *readings, uint64_t now_ns);
void gpu_pass_end(void *opaque, struct span *span, uint64_t now_ns);
void gpu_pass_close(void *opaque);

#endif
