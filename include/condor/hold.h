/* The one place that says what a hold means. It does no I/O. Sizes are in MiB. */
#pragma once

#include "base/common.h"

/* slotmem adds this, and a cause, to the reason of a job that it leaves on hold. */
#define HOLD_STAYS " -- slotmem leaves it held: "

/* Unknown numbers are NaN. */
struct hold_facts {
    double code, subcode;
    const char *reason;
    double request_mib, slot_mib; /* Those of the run that was held. */
    double memory_usage_mib;      /* HTCondor's MemoryUsage, which the schedd rounds up. */
    double resident_mib;          /* The same before that. */
    double peak_mib;              /* The best figure that the job's ad has. */
    double kills;                 /* How many of its runs the kernel has killed. */
    double lender_limit_mib;      /* SlotmemBrakedUsage, which version 0.1 put into ads. */
    bool lowered;                 /* The run had less than its owner asked for. */
    bool node_ran_out;            /* The node has said so of this kill. */
};

enum hold_cause { HOLD_NOT_MEMORY, HOLD_OUTGREW, HOLD_NODE_RAN_OUT };
enum holder { HELD_BY_OTHER, HELD_BY_KERNEL, HELD_BY_SLOTMEM, HELD_BY_SITE, HELD_BY_JOB };

struct hold {
    enum hold_cause cause;
    enum holder holder; /* HELD_BY_JOB is the job's own periodic_hold or on_exit_hold. */
    double reached_mib; /* A size that was too small for it. NaN unless it outgrew a known one. */
    double used_mib;    /* The most that it is known to have used then, or NaN. */
    /* Above 0 if all depends on a request that is an expression: it must be below this. */
    double if_request_below_mib;
};

struct hold hold_meaning(const struct hold_facts *facts);

/* Whether a job's retry_request_memory applies to such a hold. */
bool hold_triggers_htcondors_retry(double code, double subcode);
