/* Asks the startd for its slots, in the background. */
#pragma once

#include "account/ledger.h"
#include "sample/layout.h"

struct startd_link {
    bool reads_rules; /* The caller sets this, to learn which jobs may be cut short. */
    pid_t pid;        /* 0 if none runs. */
    uint64_t start_ticks;
    struct task *question;
    struct condor_config config;
    bool config_current; /* It has been read since this startd began, or there is none to read. */
    enum truth answering;
    uint64_t starts_and_ends; /* The ledger's count at the latest question. */
    double asked_at, quiet_seconds, ran_at;
    slot_ads slots;
    bool said_none, said_many, said_silent;
};

/* Takes the latest answer: each job's name and sizes, and the execute directories. */
void startd_query_collect(struct startd_link *link, struct layout *layout, const struct pass *pass,
                          struct ledger *ledger);

/* Between samples: gives a copy of a job the name and sizes from an answer that waits. */
void startd_query_preview(const struct startd_link *link, struct job *copy);

/* Follows the startd's process, and sums the node's slots. */
void startd_query_sum_slots(struct startd_link *link, struct amount smallest_request,
                            struct ledger *ledger);

/* Asks again, if it is time. */
void startd_query_ask(struct startd_link *link, const struct host *host,
                      const struct ledger *ledger);
