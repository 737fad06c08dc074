/* The parts of the read plugin. */
#pragma once

#include "account/alert.h"
#include "collectd/glue.h"
#include "sample/sampler.h"

struct reader_config {
    struct sampler_options options;
    struct alert_rules rules;
    struct amount settings[SETTING_COUNT];
    definitions definitions;
    char run_dir[DIR_OPTION_SIZE], state_dir[DIR_OPTION_SIZE];
};

/* reader_config.c */
void reader_set_defaults(struct reader_config *config);

/* Adds one <Plugin slotmem> block, and brings the bounds that name a setting up to date. */
bool reader_configure(struct reader_config *config, const oconfig_item_t *block);

/* reader_values.c */
void reader_send_values(const struct ledger *ledger, cdtime_t time);

/* reader_accounts.c: `stopped` says that slotmem ended this run, which has concluded. */
void reader_account_ending(const struct ledger *ledger, const struct job *job, bool stopped);
void reader_send_accounts(const struct ledger *ledger, cdtime_t time);

/* reader_alerts.c: steps every timer, and queues the notifications for reader_notify(). */
void reader_judge_alerts(struct ledger *ledger, const struct alert_rules *rules, double elapsed,
                         bool lends);

/* Between samples, raises those of a job's alerts that have no For. The job may be NULL. Returns
 * whether a notification is queued. */
bool reader_raise_alerts(struct ledger *ledger, struct job *job, const struct alert_rules *rules);
void reader_notify(cdtime_t time);
