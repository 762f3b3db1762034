/* serve_address.c: from --listen to a socket that listens. */
#include <netdb.h>
#include <netinet/in.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/text.h"
#include "cli/serve.h"

#define FORMS "Write it as 127.0.0.1:9464 or [::1]:9464, or as :9464 for every interface. Port 0 picks a free one."

struct endpoint {
    char host[256];
    const char *port;
    bool is_numeric; /* so a slip in it is not taken for a name to look up */
};

static bool split(const char *address, struct endpoint *endpoint)
{
    const char *colon = strrchr(address, ':');
    uint64_t port;

    if (!colon || colon[1 + strspn(colon + 1, "0123456789")] || !text_to_u64(colon + 1, &port) || port > UINT16_MAX)
        return false;
    bool has_brackets = address[0] == '[' && colon[-1] == ']' && colon - address > 2;
    int length = (int)(colon - address) - 2 * has_brackets;
    if (snprintf(endpoint->host, sizeof endpoint->host, "%.*s", length, address + has_brackets) >=
        (int)sizeof endpoint->host)
        return false;
    endpoint->port = colon + 1;
    endpoint->is_numeric = has_brackets || !endpoint->host[strspn(endpoint->host, "0123456789.")];
    return !strpbrk(endpoint->host, has_brackets ? "[]/ " : "[]/ :");
}

/* Gives 0, or errno. */
static int listen_at(const struct addrinfo *at, struct listener *listener)
{
    const int yes = 1, no = 0;
    int fd = socket(at->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    char host[72], port[8];
    struct sockaddr_storage bound;
    socklen_t size = sizeof bound;

    if (fd < 0)
        return errno;
    setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof yes); /* so that a restart need not wait */
    if (at->ai_family == AF_INET6)
        setsockopt(fd, IPPROTO_IPV6, IPV6_V6ONLY, &no, sizeof no);
    if (bind(fd, at->ai_addr, at->ai_addrlen) || listen(fd, SOMAXCONN) ||
        getsockname(fd, (struct sockaddr *)&bound, &size) ||
        getnameinfo((struct sockaddr *)&bound, size, host, sizeof host, port, sizeof port,
                    NI_NUMERICHOST | NI_NUMERICSERV)) {
        int cause = errno;
        close(fd);
        return cause ? cause : EINVAL;
    }
    snprintf(listener->address, sizeof listener->address, at->ai_family == AF_INET6 ? "[%s]:%s" : "%s:%s", host, port);
    listener->fd = fd;
    return 0;
}

/* Another address is tried only where this machine lacks one: a port in use must not be stepped around. */
static int listen_at_first(const struct addrinfo *found, int preferred_family, struct listener *listener)
{
    int cause = EADDRNOTAVAIL;

    for (int round = 0; round < 2; round++)
        for (const struct addrinfo *at = found; at; at = at->ai_next)
            if ((at->ai_family == preferred_family) == (round == 0) &&
                (cause == EADDRNOTAVAIL || cause == EAFNOSUPPORT))
                cause = listen_at(at, listener);
    return cause;
}

static const char *remedy_for(int cause)
{
    switch (cause) {
    case EADDRINUSE:
        return "Choose another port with --listen, or stop the program that has this one; `ss -ltnp` names it.";
    case EACCES:
        return "Choose a port from 1024 up.";
    case EMFILE:
    case ENFILE:
        return "Raise the limit on open files (ulimit -n).";
    default:
        return "Use one of this machine's own addresses, which `ip address` lists.";
    }
}

int listener_open(struct listener *listener, const char *address, struct hwtally_error *error)
{
    struct addrinfo hints = {.ai_socktype = SOCK_STREAM}, *found;
    struct endpoint endpoint;

    listener->fd = -1;
    if (!split(address, &endpoint))
        return FAIL(error, HWTALLY_ERROR_INVALID, FORMS, "--listen cannot be '%.100s'", address);
    hints.ai_flags = AI_PASSIVE | AI_NUMERICSERV | (endpoint.is_numeric ? AI_NUMERICHOST : 0);
    int failure = getaddrinfo(*endpoint.host ? endpoint.host : NULL, endpoint.port, &hints, &found);
    if (failure)
        return FAIL(error, HWTALLY_ERROR_INVALID, FORMS, "--listen cannot be '%.100s': %s", address,
                    endpoint.is_numeric ? "that is not an IP address" : gai_strerror(failure));
    /* IPv6's wildcard takes IPv4 too. */
    int cause = listen_at_first(found, *endpoint.host ? AF_INET : AF_INET6, listener);
    freeaddrinfo(found);
    return cause ? FAIL(error, HWTALLY_ERROR_SYSTEM, remedy_for(cause), "cannot listen on %.100s: %s", address,
                        strerror(cause))
                 : 0;
}
