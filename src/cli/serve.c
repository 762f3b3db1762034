/* serve.c: `hwtally serve`: a Prometheus endpoint. */
#include "cli/serve.h"

#include <signal.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/clock.h"
#include "cli/cli.h"
#include "cli/signals.h"
#include "measure/request.h"

#define USUAL_ADDRESS "127.0.0.1:9464"
#define USUAL_INTERVAL_NS NS_PER_SECOND
#define WARM_UP_NS (150 * NS_PER_MS)

struct service {
    struct hwtally_query_options options;
    struct listener listener;
    struct hwtally *tally;
    struct exporter exporter;
    struct http_server *server;
};

static int read_options(struct arguments *arguments, struct hwtally_query_options *options, struct hwtally_error *error)
{
    uint64_t pid = 0;
    unsigned keys;

    if (arguments->operands[0])
        return FAIL(error, HWTALLY_ERROR_INVALID, "Give an address with --listen, and a running process with -p.",
                    "serve runs no command, and does not know what to do with '%.100s'", arguments->operands[0]);
    *options = (struct hwtally_query_options){.flags = HWTALLY_MULTIPLEX |
                                                       (arguments->metrics.count ? 0 : HWTALLY_SKIP_UNSUPPORTED) |
                                                       (arguments->strict ? HWTALLY_STRICT : 0),
                                              .target = arguments->pid ? HWTALLY_TARGET_PROCESS : HWTALLY_TARGET_SYSTEM,
                                              .gpus = arguments->gpus,
                                              .period_ns = USUAL_INTERVAL_NS};
    if (arguments->interval)
        TRY(arguments_read_duration("-i", arguments->interval, &options->period_ns, error));
    if (arguments->pid)
        TRY(arguments_read_count("-p", arguments->pid, INT_MAX, &pid, error));
    options->pid = (int)pid;
    TRY(setup_join(&arguments->arena, &arguments->per, &options->per, error));
    TRY(request_parse_keys(options->per, &arguments->arena, &keys, error));
    keys &= ~(unsigned)(PER_CPU | PER_GPU);
    return keys ? FAIL(error, HWTALLY_ERROR_INVALID, "Use --per cpu, or `hwtally record`.",
                       "serve cannot break values down by %s", request_key_name(keys))
                : 0;
}

/* Each event takes a descriptor on each CPU, and each client one more. */
static void raise_descriptor_limit(void)
{
    struct rlimit limit;

    if (getrlimit(RLIMIT_NOFILE, &limit) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){limit.rlim_max, limit.rlim_max});
}

static int prepare(struct service *service, struct arguments *arguments, struct hwtally_error *error)
{
    const char *request;

    TRY(read_options(arguments, &service->options, error));
    TRY(http_load(error));
    raise_descriptor_limit();
    TRY(listener_open(&service->listener, arguments->listen ? arguments->listen : USUAL_ADDRESS, error));
    TRY(setup_open(arguments, &service->tally, error));
    TRY(setup_request(arguments, arguments->pid ? "@program,@fleet" : "@fleet", &request, error));
    return exporter_open(&service->exporter, service->tally, request, service->options, error);
}

static int serve(struct service *service, struct hwtally_error *error)
{
    struct hwtally_query *query = service->exporter.query;

    TRY(hwtally_query_begin(query, error));
    /* Counters and rates need two samples, and the first scrape should not lack them. */
    int code = hwtally_query_follow(query, WARM_UP_NS, NULL, error);
    if (code == HWTALLY_ERROR_NOT_READY) {
        if (service->exporter.page.samples < 2)
            TRY(hwtally_query_sample(query, error));
        TRY(http_start(&service->listener, &service->exporter, &service->server, error));
        printf("Serving http://%s/metrics\n", service->listener.address);
        fflush(stdout);
    }
    /* The timeout is for a signal that arrives just before the wait. */
    while (code == HWTALLY_ERROR_NOT_READY && !signals_caught())
        code = hwtally_query_follow(query, 2 * NS_PER_SECOND, NULL, error);
    if (code == HWTALLY_OK)
        fprintf(stderr, "Process %d has ended.\n", service->options.pid);
    return code == HWTALLY_ERROR_NOT_READY ? 0 : code;
}

static int run_serve(struct arguments *arguments)
{
    struct service service = {.listener = {.fd = -1}};
    struct hwtally_error error;

    signals_catch();
    signal(SIGPIPE, SIG_IGN);
    int status = prepare(&service, arguments, &error) || serve(&service, &error) ? cli_fail(&error, EXIT_BAD_CALL) : 0;
    http_stop(service.server);
    if (service.listener.fd >= 0)
        close(service.listener.fd);
    exporter_close(&service.exporter);
    hwtally_close(service.tally);
    return status;
}

const struct command serve_command = {
    "serve", VERB_SERVE, "a Prometheus endpoint for the machine and its GPUs",
    "[--listen " USUAL_ADDRESS "] [-e LIST] [-i 1s] [-p PID] [OPTIONS]\n\n"
    "Takes a sample each interval, and serves the latest at /metrics until Ctrl-C. Without -e it serves\n"
    "those of @fleet that this machine has.",
    run_serve};
