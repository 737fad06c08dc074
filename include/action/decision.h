/* How a decision is told: as one line of the log, and one of the journal. */
#pragma once

#include "action/script.h"
#include "store/json.h"

#define DECISIONS_JOURNAL "actions.jsonl"

/* The values that the incident rests on, by name. */
json_t *decision_evidence(const struct incident *incident, const struct policy *policy);

json_t *decision_entry(const struct incident *incident, const struct policy *policy,
                       const struct script_verdict *verdict, double wall_time);

void decision_log(const struct incident *incident, const struct policy *policy,
                  const struct script_verdict *verdict);
