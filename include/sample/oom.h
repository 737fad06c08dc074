/* Reads the OOM kills from the kernel's log, and finds whose each one was. */
#pragma once

#include "account/ledger.h"
#include "linux/oom_log.h"
#include "sample/layout.h"

struct oom_watch {
    int log; /* -1 if it is not open. */
    bool tried;
    uint64_t sequence; /* Of the latest record that was read. */
    double read_at, clock_drift;
};

/* The first time, what the log holds already is passed over. A restart reads on where it was. */
void oom_watch_open(struct oom_watch *watch, const struct pass *pass);

/* The next line about a kill, with its time as an uptime. The caller sets read_at afterwards. */
bool oom_watch_next(struct oom_watch *watch, const struct pass *pass, struct oom_record *out);

void oom_read_log(struct oom_watch *watch, const struct layout *layout, struct pass *pass,
                  struct ledger *ledger);

/* The job of the victim, if a sample has met that process, or NULL. */
struct job *oom_job_of_process(const struct ledger *ledger, const struct oom_record *record);

/* The job that ran in the slot at that uptime, or NULL. */
struct job *oom_job_in_slot_at(struct ledger *ledger, const char *slot, double when);
