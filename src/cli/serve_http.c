/* serve_http.c: the pages, through libmicrohttpd, which is loaded only here. */
#include "cli/serve.h"

#ifdef HWTALLY_HAS_MHD

#include <microhttpd.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/resource.h>

#include "base/library.h"
#include "base/text.h"

enum {
    MOST_CLIENTS = 256,
    CLIENT_BYTES = 16 * 1024, /* for a request and its headers */
    IDLE_SECONDS = 120,       /* longer than the usual time between scrapes */
};

static struct mhd {
    __typeof__(MHD_start_daemon) *start_daemon;
    __typeof__(MHD_stop_daemon) *stop_daemon;
    __typeof__(MHD_get_connection_info) *get_connection_info;
    __typeof__(MHD_create_response_from_buffer) *create_response_from_buffer;
    __typeof__(MHD_add_response_header) *add_response_header;
    __typeof__(MHD_queue_response) *queue_response;
    __typeof__(MHD_destroy_response) *destroy_response;
} mhd;

struct http_server {
    struct MHD_Daemon *daemon;
    struct exporter *exporter;
    /* Only the daemon's thread touches these. The one that has gone longest without a whole request is first. */
    struct MHD_Connection *clients[MOST_CLIENTS];
    size_t client_count, client_limit;
};

int http_load(struct hwtally_error *error)
{
#define SYMBOL(name)                                                                                                   \
    {                                                                                                                  \
        "MHD_" #name, offsetof(struct mhd, name)                                                                       \
    }
    static const struct library_symbol symbols[] = {SYMBOL(start_daemon),        SYMBOL(stop_daemon),
                                                    SYMBOL(get_connection_info), SYMBOL(create_response_from_buffer),
                                                    SYMBOL(add_response_header), SYMBOL(queue_response),
                                                    SYMBOL(destroy_response)};
    char why[512];

    if (library_load("libmicrohttpd.so.12", "HWTALLY_MHD_LIBRARY", symbols, COUNT_OF(symbols), &mhd, why, sizeof why))
        return 0;
    return FAIL(error, HWTALLY_ERROR_NOT_FOUND,
                "Install it (on Debian, libmicrohttpd12), or name a copy in HWTALLY_MHD_LIBRARY.",
                "serve needs libmicrohttpd, which cannot be loaded: %s", why);
}

/* ---- Clients ---- */

static bool forget(struct http_server *server, const struct MHD_Connection *client)
{
    size_t kept = 0, count = server->client_count;

    for (size_t i = 0; i < count; i++)
        if (server->clients[i] != client)
            server->clients[kept++] = server->clients[i];
    server->client_count = kept;
    return kept < count;
}

/* At its own limit the library would stop accepting, and slow clients could keep it there. So a newcomer takes the
 * place of the first in line. */
static void note_client(void *data, struct MHD_Connection *client, void **unused,
                        enum MHD_ConnectionNotificationCode event)
{
    struct http_server *server = data;

    (void)unused;
    if (event != MHD_CONNECTION_NOTIFY_STARTED) {
        forget(server, client);
        return;
    }
    if (server->client_count == server->client_limit) {
        shutdown(mhd.get_connection_info(server->clients[0], MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd, SHUT_RDWR);
        forget(server, server->clients[0]);
    }
    server->clients[server->client_count++] = client;
}

/* A quarter of the descriptors, so that sensors can still be opened. */
static size_t find_client_limit(void)
{
    struct rlimit limit;

    if (getrlimit(RLIMIT_NOFILE, &limit) || limit.rlim_cur / 4 >= MOST_CLIENTS)
        return MOST_CLIENTS;
    return limit.rlim_cur / 4 + 1;
}

/* ---- Pages ---- */

static enum MHD_Result send_text(struct MHD_Connection *client, unsigned status, const char *type, const char *text)
{
    struct MHD_Response *response = mhd.create_response_from_buffer(strlen(text), (void *)text, MHD_RESPMEM_MUST_COPY);

    if (!response)
        return MHD_NO;
    bool is_whole = mhd.add_response_header(response, MHD_HTTP_HEADER_CONTENT_TYPE, type) &&
                    (status != MHD_HTTP_METHOD_NOT_ALLOWED ||
                     mhd.add_response_header(response, MHD_HTTP_HEADER_ALLOW, "GET, HEAD"));
    enum MHD_Result result = is_whole ? mhd.queue_response(client, status, response) : MHD_NO;
    mhd.destroy_response(response);
    return result;
}

static enum MHD_Result send_page(struct http_server *server, struct MHD_Connection *client, const char *path)
{
    static const char landing[] = "<!DOCTYPE html>\n<html lang=\"en\">\n<title>hwtally</title>\n"
                                  "<h1>hwtally " HWTALLY_VERSION "</h1>\n"
                                  "<p><a href=\"metrics\">Metrics</a> of this machine, for Prometheus.</p>\n</html>\n";
    size_t size;

    if (text_equal(path, "/"))
        return send_text(client, MHD_HTTP_OK, "text/html; charset=utf-8", landing);
    if (!text_equal(path, "/metrics"))
        return send_text(client, MHD_HTTP_NOT_FOUND, "text/plain", "There is no such page. Try /metrics.\n");
    char *text = exporter_render(server->exporter, &size);
    enum MHD_Result result = text ? send_text(client, MHD_HTTP_OK, PROMETHEUS_CONTENT_TYPE, text)
                                  : send_text(client, MHD_HTTP_SERVICE_UNAVAILABLE, "text/plain", "Out of memory.\n");
    free(text);
    return result;
}

/* Called after the headers, for each piece of a body, and at the end. An answer before the end closes the connection.
 */
static enum MHD_Result answer(void *data, struct MHD_Connection *client, const char *path, const char *method,
                              const char *version, const char *body, size_t *body_left, void **has_headers)
{
    struct http_server *server = data;

    (void)version;
    (void)body;
    if (!text_equal(method, MHD_HTTP_METHOD_GET) && !text_equal(method, MHD_HTTP_METHOD_HEAD))
        return send_text(client, MHD_HTTP_METHOD_NOT_ALLOWED, "text/plain", "Use GET or HEAD.\n");
    if (!*has_headers || *body_left) {
        *has_headers = server;
        *body_left = 0;
        return MHD_YES;
    }
    if (forget(server, client))
        server->clients[server->client_count++] = client;
    return send_page(server, client, path);
}

int http_start(struct listener *listener, struct exporter *exporter, struct http_server **result,
               struct hwtally_error *error)
{
    struct http_server *server = calloc(1, sizeof *server);
    sigset_t all, before;

    if (!server)
        return FAIL_NO_MEMORY(error);
    server->exporter = exporter;
    server->client_limit = find_client_limit();
    struct MHD_OptionItem options[] = {
        {MHD_OPTION_LISTEN_SOCKET, listener->fd, NULL},
        /* With room for those that were sent away and are not yet closed. */
        {MHD_OPTION_CONNECTION_LIMIT, (intptr_t)(server->client_limit + server->client_limit / 4 + 1), NULL},
        {MHD_OPTION_CONNECTION_MEMORY_LIMIT, CLIENT_BYTES, NULL},
        {MHD_OPTION_CONNECTION_TIMEOUT, IDLE_SECONDS, NULL},
        {MHD_OPTION_END, 0, NULL}};
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    server->daemon =
        mhd.start_daemon(MHD_USE_POLL_INTERNAL_THREAD | MHD_USE_ITC, 0, NULL, NULL, answer, server, MHD_OPTION_ARRAY,
                         options, MHD_OPTION_NOTIFY_CONNECTION, note_client, server, MHD_OPTION_END);
    int cause = errno;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    listener->fd = -1;
    if (!server->daemon) {
        free(server);
        return FAIL(error, HWTALLY_ERROR_SYSTEM,
                    "Check the limits on open files, processes and memory with `ulimit -a`.",
                    "cannot start the HTTP server: %s", strerror(cause));
    }
    *result = server;
    return 0;
}

void http_stop(struct http_server *server)
{
    if (server)
        mhd.stop_daemon(server->daemon);
    free(server);
}

#else

int http_load(struct hwtally_error *error)
{
    return FAIL(error, HWTALLY_ERROR_NOT_FOUND, "Install its header (on Debian, libmicrohttpd-dev), and build again.",
                "serve needs libmicrohttpd, and this hwtally was built without it");
}

int http_start(struct listener *listener, struct exporter *exporter, struct http_server **result,
               struct hwtally_error *error)
{
    (void)listener;
    (void)exporter;
    (void)result;
    return http_load(error);
}

void http_stop(struct http_server *server)
{
    (void)server;
}

#endif
