/* The parts of the read plugin. */
#pragma once

#include "account/alert.h"
#include "collectd/glue.h"
#include "sample/sampler.h"

enum { DIR_OPTION_SIZE = 201 };

struct reader_config {
    struct sampler_options options;
    struct alert_rules rules;
    char run_dir[DIR_OPTION_SIZE], state_dir[DIR_OPTION_SIZE];
};

/* reader_config.c: adds one <Plugin slotmem> block. */
bool reader_configure(struct reader_config *config, const oconfig_item_t *block);

/* reader_values.c. What was sent last, since a series lingers in writers until it is replaced. */
struct sent_slot {
    char slot[NAME_SIZE], owner[NAME_SIZE];
    bool known[FIRST_NODE_VALUE];
    struct program programs[MAX_PROGRAMS + 1];
    size_t program_count;
    double at;
};

struct sent {
    VEC(struct sent_slot) slots;
    VEC(struct owner) owners;
};

void reader_send_values(const struct ledger *ledger, struct sent *sent, cdtime_t time);

/* reader_alerts.c. Steps every timer, and queues the notifications for reader_notify(). */
struct notices {
    VEC(notification_t) queue;
    bool said_cannot_fire[MAX_ALERTS];
};

void reader_judge_alerts(struct ledger *ledger, const struct alert_rules *rules, double elapsed,
                         struct notices *notices);

/* Between samples, for a job that may be NULL. It raises only the alerts that have no For. */
void reader_raise_alerts(struct ledger *ledger, struct job *job, const struct alert_rules *rules,
                         struct notices *notices);
void reader_notify(struct notices *notices, cdtime_t time);
