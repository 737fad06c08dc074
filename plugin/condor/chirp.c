#include "condor/chirp.h"

#include "base/system.h"
#include "condor/ads.h"

#include <netdb.h>
#include <sys/socket.h>

enum { TIMEOUT_SECONDS = 20, MAX_VALUE = 4096 };

bool chirp_parse(const char *line, struct chirp_address *out) {
    int end = 0;
    return sscanf(line, "%47[0-9a-fA-F.:] %5[0-9] %128[0-9a-zA-Z]%n", out->host, out->port,
                  out->cookie, &end) == 3 &&
           text_equal(line + end, "\n");
}

/* Sends one request, and returns the number in its answer. Chirp's own errors are negative. */
static int ask(int socket, const char *request) {
    if (send(socket, request, strlen(request), MSG_NOSIGNAL) != (ssize_t)strlen(request))
        return -EPIPE;
    char line[12] = "";
    for (size_t length = 0; length < sizeof line - 1; length++) {
        if (recv(socket, line + length, 1, 0) != 1)
            return -EPIPE;
        if (line[length] == '\n')
            return line[0] == '-' ? -ENOENT : (int)fmin(strtod(line, NULL), INT_MAX);
    }
    return -EPROTO;
}

int chirp_connect(const struct chirp_address *address) {
    struct addrinfo wanted = {.ai_flags = AI_NUMERICHOST | AI_NUMERICSERV,
                              .ai_socktype = SOCK_STREAM};
    struct addrinfo *near = NULL;
    struct addrinfo *far = NULL;
    struct timeval timeout = {TIMEOUT_SECONDS, 0};
    int link = -1;
    /* Only one of this machine's own addresses can be bound. */
    bool connected = getaddrinfo(address->host, "0", &wanted, &near) == 0 &&
                     getaddrinfo(address->host, address->port, &wanted, &far) == 0 &&
                     (link = socket(near->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0)) >= 0 &&
                     setsockopt(link, SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof timeout) == 0 &&
                     setsockopt(link, SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof timeout) == 0 &&
                     bind(link, near->ai_addr, near->ai_addrlen) == 0 &&
                     connect(link, far->ai_addr, far->ai_addrlen) == 0 &&
                     ask(link, FORMAT("cookie %s\n", address->cookie)) == 0;
    if (near)
        freeaddrinfo(near);
    if (far)
        freeaddrinfo(far);
    if (connected)
        return link;
    file_close(&link);
    return -ECONNREFUSED;
}

int chirp_raise(int socket, const char *attribute, double number) {
    char value[MAX_VALUE] = "";
    int length = ask(socket, FORMAT("get_job_attr_delayed %s\n", attribute));
    if (length < 0 && length != -ENOENT)
        return length;
    if (length >= MAX_VALUE ||
        (length > 0 && recv(socket, value, (size_t)length, MSG_WAITALL) != length))
        return -EPROTO;
    if (ads_number(value) >= number)
        return 0;
    return ask(socket, FORMAT("set_job_attr_delayed %s %.0f\n", attribute, number)) ? -EPROTO : 0;
}
