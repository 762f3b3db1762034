/* serve.h: the parts of `hwtally serve`. One thread takes samples, and another answers scrapes from the latest. */
#ifndef CLI_SERVE_H
#define CLI_SERVE_H

#include <pthread.h>

#include "output/prometheus.h"

/* serve_address.c */
struct listener {
    int fd; /* -1 for none */
    char address[96];
};

/* `address` is HOST:PORT, [IPV6]:PORT, or :PORT for every interface. */
int listener_open(struct listener *listener, const char *address, struct hwtally_error *error);

/* serve_exporter.c: a query, and what its samples add up to. Zero it first. */
struct exporter {
    struct arena arena;
    struct hwtally_query *query; /* for the caller to begin and follow */
    struct exported_row *rows;

    pthread_mutex_t lock; /* over all below; never held while a device is read or a client is written to */
    struct prometheus_page page;
    uint64_t sampled_ns;
};

/* `options` has a period. */
int exporter_open(struct exporter *exporter, struct hwtally *tally, const char *metrics,
                  struct hwtally_query_options options, struct hwtally_error *error);
/* The text of /metrics, for the caller to free; or NULL when memory runs out. Any thread may call it. */
char *exporter_render(struct exporter *exporter, size_t *size);
void exporter_close(struct exporter *exporter);

/* serve_http.c */
struct http_server;

int http_load(struct hwtally_error *error);
/* Answers on a thread that takes no signals. The listener's descriptor becomes the server's. */
int http_start(struct listener *listener, struct exporter *exporter, struct http_server **result,
               struct hwtally_error *error);
void http_stop(struct http_server *server);

#endif
