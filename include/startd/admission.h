/* Decides which new jobs the node refuses: all of them while the gate is closed, and those that are
 * too large while it is short of memory. It reads no file and no clock. */
#pragma once

#include "account/advert.h"
#include "account/fresh.h"
#include "store/gate.h"

#include <jansson.h>

/* SLOTMEM_CLOSE_ON_STALL. */
struct stall_rule {
    double limit_seconds; /* NaN for `auto` and `never`. */
    bool closes_gate;
};

/* Times are uptimes. */
struct admission_input {
    struct stall_rule on_stall;
    bool collectd_lives;
    double collectd_seen_at; /* When it last lived, or 0. */
    struct sample_timing timing;
    bool actions_live, refuses_jobs; /* False unless the latest snapshot says so. */
    bool paused;
    struct gate gate;
};

struct admission {
    enum monitor monitor;
    bool may_refuse; /* RefuseJobs is live, collectd runs, and there is no pause. */
    enum { CLOSED_BY_NOBODY, CLOSED_BY_HAND, CLOSED_BY_ACTION, CLOSED_BY_STALL } closed_by;
    char reason[GATE_REASON_SIZE];
};

struct admission admission_decide(const struct admission_input *input, double now);

/* The largest request that fits, on a new claim and on one that exists. NaN means any. */
struct room {
    double bytes, on_claim_bytes;
};

struct room admission_room(const struct admission *admission, const json_t *snapshot);
