/* The parts of the notification plugin. */
#pragma once

#include "action/engine.h"
#include "collectd/glue.h"
#include "loan/change.h"

/* notifier_config.c: adds one <Plugin notify_slotmem> block. */
bool notifier_configure(struct policy *policy, const oconfig_item_t *block);

/* notifier_link.c: finds each action's alerts, its settings, and the action that it follows.
 * Returns false for a mistake in the site's own config. */
bool notifier_link(struct policy *policy, const struct view_source *source);

/* notifier_lender.c: starts and stops the lender's thread. */
void notifier_start_lender(const struct view_source *from, const struct policy *policy,
                           struct decision_journal *journal);
void notifier_stop_lender(void);

/* Hands the lender a sample that is new, and logs and journals what it has done. */
void notifier_follow_loans(const struct view *view, bool stopping);
unsigned long notifier_loan_count(enum loan_decision kind, enum outcome outcome);

/* notifier_threshold.c: returns false unless this host's threshold plugin sent the notification. */
bool notifier_read_threshold(const notification_t *notice, struct threshold_report *out);
