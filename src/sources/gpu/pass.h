/* pass.h: the calls of struct source on a pass of GPU telemetry. */
#ifndef SOURCES_GPU_PASS_H
#define SOURCES_GPU_PASS_H

#include "model/source.h"

int gpu_pass_open(void *view, const struct pass_request *request, void **pass, struct hwtally_error *error);
int gpu_pass_begin(void *pass, struct span *span, uint64_t now_ns, struct hwtally_error *error);
void gpu_pass_read(void *pass, struct reading *readings, uint64_t now_ns);
void gpu_pass_end(void *pass, struct span *span, uint64_t now_ns);
void gpu_pass_close(void *pass);

#endif
