#include "action/decision.h"

#include "base/system.h"
#include "store/journal.h"

static const char *const OUTCOMES[] = {"done", "failed", "refused", "dry run", "put off"};

static bool is_evidence(enum value value, const struct incident *incident) {
    static const bool ALWAYS[VALUE_COUNT] = {
        [SLOT_USED] = true,     [SLOT_PEAK] = true,      [SLOT_ALLOCATED] = true,
        [SLOT_EXCEEDED] = true, [NODE_AVAILABLE] = true, [NODE_HEADROOM] = true,
        [NODE_LEFTOVER] = true, [SLOT_LENT] = true,      [NODE_LENT] = true};
    return (ALWAYS[value] || incident_uses(incident, value)) &&
           !(value_is_of_slot(value) && identity_is_node(&incident->who));
}

json_t *decision_evidence(const struct incident *incident) {
    struct builder out = builder_begin();
    for (enum value value = 0; value < VALUE_COUNT; value++)
        if (is_evidence(value, incident))
            put_number(&out, value_name(value).text, incident->evidence[value]);
    return builder_end(&out);
}

static struct builder begin_entry(const char *action, const char *reason,
                                  const struct decision *decision) {
    struct builder out = builder_begin_document();
    put_number(&out, "time", floor(clock_wall() - decision->late_seconds));
    put_text(&out, "action", action);
    put_text(&out, "reason", reason);
    put_text(&out, "outcome", OUTCOMES[decision->outcome]);
    put_text(&out, "why", decision->why);
    put_text(&out, "output", decision->output);
    return out;
}

static void append(struct decision_journal *journal, struct builder *out) {
    json_auto_t *entry = builder_end(out);
    journal->lost += journal_append(journal->state_dir, DECISIONS_JOURNAL, json_incref(entry), true,
                                    &journal->state_failing) &&
                     journal_append(journal->run_dir, DECISIONS_JOURNAL, json_incref(entry), false,
                                    &journal->run_failing);
}

void decision_record(struct decision_journal *journal, const struct incident *incident,
                     const struct decision *decision) {
    struct builder out = begin_entry(incident->action->name, incident->reason, decision);
    put_flag(&out, "on_clear", incident->clearing);
    put_text(&out, "alert", incident_cause(incident)->name);
    put_identity(&out, &incident->who);
    put(&out, "evidence", decision_evidence(incident));
    append(journal, &out);
    const char *why = decision->why;
    log_line(decision->outcome == OUTCOME_FAILED ? LOG_ERR : LOG_NOTICE,
             "action \"%s\"%s for %s: %s: %s%s%s%s", incident->action->name,
             incident->clearing ? " (on clear)" : "", identity_describe(&incident->who).text,
             incident->reason, OUTCOMES[decision->outcome], why[0] ? " (" : "", why,
             why[0] ? ")" : "");
}

void decision_note(struct decision_journal *journal, const char *action, const char *reason,
                   const struct decision *decision) {
    struct builder out = begin_entry(action, reason, decision);
    append(journal, &out);
}

void decision_catch_up(struct decision_journal *journal) {
    journal_move(journal->run_dir, journal->state_dir, DECISIONS_JOURNAL);
    unsigned lost = journal->lost;
    if (!lost)
        return;
    struct decision loss = {.outcome = OUTCOME_FAILED};
    TEXT_FORMAT(loss.why, "decisions that are missing here, and only in collectd's log: %u", lost);
    decision_note(journal, "journal", "it could not be written", &loss);
    journal->lost = journal->lost > lost ? lost : 0;
}
