#include "loan/change.h"

void loan_change_add(loan_changes *changes, const struct lending *lending, const struct loan *loan,
                     const struct loan *before, const double values[VALUE_COUNT]) {
    static const char *const ENDS[] = {[LOAN_GOES_ON] = "",
                                       [LOAN_NO_ROOM] = ": the node can lend it no more",
                                       [LOAN_AT_CEILING] = ": the lending factor allows no more",
                                       [LOAN_KILLED] = ": the kernel kills it at that limit"};
    struct loan_change change = {"lend", .incident.who = loan->who};
    if (loan->end != before->end)
        change.action = loan->end == LOAN_KILLED ? "recall" : "hold";
    else if (loan->level_bytes < before->level_bytes)
        change.action = "recall";
    else if (loan->frozen_at && !before->frozen_at)
        change.decision =
            (struct decision){OUTCOME_PUT_OFF, .why = "it is frozen until there is room"};
    else if (loan->level_bytes == before->level_bytes)
        return;
    memcpy(change.incident.evidence, values, sizeof change.incident.evidence);
    TEXT_FORMAT(
        change.incident.reason, "it holds %s of %s, and may now use %s; %s is left to lend%s",
        show(loan->found.held_bytes, UNIT_BYTES).text, show(before->level_bytes, UNIT_BYTES).text,
        show(loan->level_bytes, UNIT_BYTES).text,
        show(at_least_zero(lending->room_bytes - lending->reserve_bytes), UNIT_BYTES).text,
        ENDS[loan->end % COUNT_OF(ENDS)]);
    VEC_ADD(changes, change);
}

void loan_change_record(struct decision_journal *journal, struct loan_change change) {
    struct action action = {.threshold = VALUE_COUNT};
    TEXT_COPY(action.name, change.action);
    change.incident.action = &action;
    decision_record(journal, &change.incident, &change.decision);
}
