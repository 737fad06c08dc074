/* The parts of the notification plugin. */
#pragma once

#include "action/engine.h"
#include "collectd/glue.h"

/* notifier_config.c: adds one <Plugin notify_slotmem> block. */
bool notifier_configure(struct policy *policy, const oconfig_item_t *block);

/* notifier_link.c: finds each action's alerts, its settings, and the action that it follows.
 * Returns false for a mistake in the site's own config. */
bool notifier_link(struct policy *policy, const struct view_source *source);

/* notifier_lender.c: the thread that makes the loans which `grow` has allowed. */
void notifier_start_lender(const struct view_source *source, const struct exemptions *exempt);
void notifier_stop_lender(void);

/* Logs and journals what the lender has done since the last call. */
void notifier_record_loans(struct decision_journal *journal);

/* notifier_threshold.c: returns false unless this host's threshold plugin sent the notification. */
bool notifier_read_threshold(const notification_t *notice, struct threshold_report *out);
