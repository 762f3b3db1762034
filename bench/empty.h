/* empty.h: a shared library whose calls do nothing: the floor for ours when nothing is measuring. */
#ifndef BENCH_EMPTY_H
#define BENCH_EMPTY_H

void empty_begin(const char *name);
void empty_end(const char *name);

#endif
