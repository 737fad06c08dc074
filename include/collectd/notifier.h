/* The parts of the notification plugin. */
#pragma once

#include "action/engine.h"
#include "collectd/glue.h"

/* notifier_config.c: adds one <Plugin notify_slotmem> block. */
bool notifier_configure(struct policy *policy, const oconfig_item_t *block);

/* Finds each action's alert and the action that it follows, once all blocks have been read. */
bool notifier_link(struct policy *policy, const struct alert_rules *rules);

/* notifier_tips.c: false for all but this host's threshold plugin, on a value of ours. */
bool notifier_read_tip(const notification_t *notice, struct tip *out);
