/* worker.h: a thread for calls that may never return. Whoever starts one can always walk away from it. */
#ifndef SOURCES_GPU_WORKER_H
#define SOURCES_GPU_WORKER_H

#include "model/value.h"

struct worker;

/* Of what needed a worker, and got none. */
extern const struct condition worker_refused;

/* The thread runs `job` each time it is asked, and `dispose` when it is dismissed. `data` is the thread's from an ask
 * until a wait succeeds, and for good once it is dismissed. NULL if there can be no thread; `data` is then untouched.
 */
struct worker *worker_start(void (*job)(void *data), void (*dispose)(void *data), void *data);
/* It must be idle. */
void worker_ask(struct worker *worker);
/* Whether it is idle, by `deadline_ns` at the latest. */
bool worker_wait(struct worker *worker, uint64_t deadline_ns);
/* Tells it to dispose and end, when its job returns. `worker_leave` must follow. */
void worker_dismiss(struct worker *worker);
/* Frees it if it ends by `deadline_ns`; else it will free itself. */
void worker_leave(struct worker *worker, uint64_t deadline_ns);

#endif
