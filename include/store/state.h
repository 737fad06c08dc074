/* What the sampler knows and could not find out again, kept across a restart but not a reboot. */
#pragma once

#include "account/alert.h"
#include "sample/sampler.h"
#include "store/json.h"

#define STATE_FILE "state.json"

json_t *state_document(const struct sampler *sampler, const struct alert_rules *rules);

/* Into a sampler that has not run yet. Timers go to the rules of the same name. The owner of the
 * file sets a damaged one aside; anyone else takes over the owner's options. */
void state_restore(struct sampler *sampler, const struct alert_rules *rules, const char *dir,
                   bool owner);
