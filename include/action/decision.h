/* The record of what was decided: a line in the log, and a line in the journal. While the state
 * directory takes no more, the journal continues in the run directory. */
#pragma once

#include "action/incident.h"
#include "store/json.h"

#define DECISIONS_JOURNAL "actions.jsonl"

struct decision_journal {
    const char *run_dir, *state_dir;
    bool run_failing, state_failing; /* Whether that has been logged. */
    unsigned lost;                   /* The entries that neither directory has taken. */
};

/* The values that the incident rests on, by name. */
json_t *decision_evidence(const struct incident *incident);

void decision_record(struct decision_journal *journal, const struct incident *incident,
                     const struct decision *decision);

/* Journals an event that belongs to no incident, such as a pause. */
void decision_note(struct decision_journal *journal, const char *action, const char *reason,
                   const struct decision *decision);

/* Moves entries from the run directory to the state directory, and journals how many were lost,
 * as far as either is possible by now. Only collectd calls this. */
void decision_catch_up(struct decision_journal *journal);
