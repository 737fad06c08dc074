/* For cli/status.c, until it calls facts_admission_now() itself. */
#pragma once

#include "startd/facts.h"

struct ad_facts {
    double stall_limit;
    bool stall_closes, healthy;
    json_t *snapshot;
    struct gate gate;
};

static inline void classad_learn(struct ad_facts *facts, double now) {
    (void)now;
    struct admission admission = facts_admission_now();
    facts->healthy = !admission.closed_by;
    facts->gate.holders = admission.closed_by && admission.closed_by != CLOSED_BY_STALL;
    TEXT_COPY(facts->gate.reason, admission.reason);
}
