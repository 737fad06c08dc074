#include "loan/change.h"

void loan_change_add(loan_changes *notes, const struct lending *lending, const struct loan *loan,
                     const struct loan *before, const double values[VALUE_COUNT]) {
    static const char *const ENDS[] = {[LOAN_GOES_ON] = "",
                                       [LOAN_NO_ROOM] = ": the node can lend it no more",
                                       [LOAN_AT_CEILING] = ": the lending factor allows no more",
                                       [LOAN_KILLED] = ": the kernel kills it at that limit"};
    struct loan_change note = {"lend", .incident.who = loan->who};
    if (loan->end != before->end)
        note.action = loan->end == LOAN_KILLED ? "recall" : "hold";
    else if (loan->level_bytes < before->level_bytes)
        note.action = "recall";
    else if (loan->frozen_at && !before->frozen_at)
        note.decision =
            (struct decision){OUTCOME_PUT_OFF, .why = "it is frozen until there is room"};
    else if (loan->level_bytes == before->level_bytes)
        return;
    memcpy(note.incident.evidence, values, sizeof note.incident.evidence);
    TEXT_FORMAT(note.incident.reason, "it holds %s of %s, and may now use %s; %s is left to lend%s",
                show(loan->found.held_bytes, UNIT_BYTES).text,
                show(before->level_bytes, UNIT_BYTES).text,
                show(loan->level_bytes, UNIT_BYTES).text,
                show(at_least_zero(lending->room_bytes - lending->reserve_bytes), UNIT_BYTES).text,
                ENDS[loan->end % COUNT_OF(ENDS)]);
    VEC_ADD(notes, note);
}

void loan_change_record(struct decision_journal *journal, struct loan_change note) {
    struct action action = {.threshold = VALUE_COUNT};
    TEXT_COPY(action.name, note.action);
    note.incident.action = &action;
    decision_record(journal, &note.incident, &note.decision);
}
