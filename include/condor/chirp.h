/* Chirp, with which a starter takes attributes for its job's ad. It keeps them in memory, and sends
 * them with its next update: every few minutes, and when the job ends or is evicted. */
#pragma once

#include "base/common.h"

/* The line that the starter leaves in the job's scratch directory. The job can rewrite it. Its
 * cookie may open the owner's files at the access point, so it is a secret. */
#define CHIRP_FILE ".chirp.config"

struct chirp_address {
    char host[48], port[6], cookie[129];
};

/* False unless the line is a numeric address, a port and a cookie of letters and digits. */
bool chirp_parse(const char *line, struct chirp_address *out);

/* Returns a socket, or a negative errno value. It reaches no other machine. May block. */
int chirp_connect(const struct chirp_address *address);

/* Sets the attribute, unless it is a larger number already, as after an earlier run. May block. */
int chirp_raise(int socket, const char *attribute, double number);
