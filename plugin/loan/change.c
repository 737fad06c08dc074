#include "loan/change.h"

const char *const LOAN_DECISION_NAMES[] = {"lend", "recall", "stop"};

static void set_evidence(double *values, const struct lending *lending, const struct loan *loan) {
    values_forget(values);
    values[SLOT_USED] = loan->found.held_bytes;
    values[SLOT_SWAP] = loan->found.swap_bytes;
    values[SLOT_ALLOCATED] = loan->allocated_bytes;
    values[SLOT_LENT] = loan->level_bytes - loan->own_bytes;
    values[NODE_AVAILABLE] = lending->available_bytes;
    values[NODE_HEADROOM] = lending->available_bytes - lending->reserve_bytes;
}

void loan_change_add(loan_changes *changes, const struct lending *lending, struct loan *loan) {
    double before = loan->notes.recorded_bytes, level = loan->level_bytes;
    if (isinf(level) || level == before)
        return;
    loan->notes.recorded_bytes = level;
    struct loan_change change = {level > before  ? DECISION_LEND
                                 : loan->stopped ? DECISION_STOP
                                                 : DECISION_RECALL,
                                 loan->inode, .at = lending->now, .decision.outcome = OUTCOME_DONE};
    TEXT_COPY(change.incident.who.slot, loan->notes.slot);
    set_evidence(change.incident.evidence, lending, loan);
    char *reason = change.incident.reason;
    size_t size = sizeof change.incident.reason;
    text_format(reason, size, "it holds %s of %s, and may now use %s",
                show(loan->found.held_bytes, UNIT_BYTES).text, show(before, UNIT_BYTES).text,
                show(level, UNIT_BYTES).text);
    if (loan->stopped)
        text_append(reason, size, ", as the node is short; it had worked for %s",
                    show(loan->work_seconds, UNIT_SECONDS).text);
    else if (level > before && level >= loan->ceiling_bytes)
        text_append(reason, size, ", which is all that LendFactor allows");
    else
        text_append(reason, size, "; %s is left to lend",
                    show(at_least_zero(loans_spare(lending)), UNIT_BYTES).text);
    VEC_ADD(changes, change);
}
