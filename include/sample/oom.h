/* Reads the OOM kills from the kernel's log, and finds whose each one was. */
#pragma once

#include "account/ledger.h"
#include "sample/layout.h"

struct oom_watch {
    int log; /* -1 if it is not open. */
    bool tried;
    uint64_t sequence; /* Of the latest record that was read. */
    double read_at, clock_drift;
};

void oom_read_log(struct oom_watch *watch, const struct layout *layout, struct pass *pass,
                  struct ledger *ledger);

/* The job that ran in the slot at that uptime, or NULL. */
struct job *oom_job_in_slot_at(struct ledger *ledger, const char *slot, double when);
