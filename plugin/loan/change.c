#include "loan/change.h"

#include "loan/overcommit.h"

const char *const LOAN_DECISION_NAMES[] = {"lend",      "recall", "stop", "opportunistic",
                                           "guarantee", "evict",  "delay"};

static void set_evidence(double *values, const struct lending *lending, const struct loan *loan) {
    values_forget(values);
    values[SLOT_USED] = loan->found.held_bytes;
    values[SLOT_SWAP] = loan->found.swap_bytes;
    values[SLOT_ALLOCATED] = loan->allocated_bytes;
    values[SLOT_LENT] = loan->level_bytes - loan->own_bytes;
    values[NODE_AVAILABLE] = lending->available_bytes;
    values[NODE_HEADROOM] = lending->available_bytes - lending->reserve_bytes;
}

static struct loan_change begin(enum loan_decision kind, const struct lending *lending,
                                const struct loan *loan) {
    struct loan_change change = {kind, loan->inode, .at = lending->now,
                                 .decision.outcome = OUTCOME_DONE};
    TEXT_COPY(change.incident.who.slot, loan->notes.slot);
    set_evidence(change.incident.evidence, lending, loan);
    return change;
}

void loan_change_add(loan_changes *changes, const struct lending *lending, struct loan *loan) {
    double before = loan->notes.recorded_bytes, level = loan->level_bytes;
    if (isinf(level) || level == before)
        return;
    loan->notes.recorded_bytes = level;
    struct loan_change change = begin(level > before                      ? DECISION_LEND
                                      : loan->stopped && !loan->gives_way ? DECISION_STOP
                                                                          : DECISION_RECALL,
                                      lending, loan);
    char *reason = change.incident.reason;
    size_t size = sizeof change.incident.reason;
    text_format(reason, size, "it holds %s of %s, and may now use %s",
                show(loan->found.held_bytes, UNIT_BYTES).text, show(before, UNIT_BYTES).text,
                show(level, UNIT_BYTES).text);
    if (change.kind == DECISION_STOP)
        text_append(reason, size, ", as the node is short; it had worked for %s",
                    show(loan->work_seconds, UNIT_SECONDS).text);
    else if (level > before && level >= loan->ceiling_bytes)
        text_append(reason, size, ", which is all that LendFactor allows");
    else
        text_append(reason, size, "; %s is left to lend",
                    show(at_least_zero(loans_spare(lending)), UNIT_BYTES).text);
    VEC_ADD(changes, change);
}

static struct decision unless_live(const struct lending *lending, bool live) {
    if (!live && lending->overcommit.paused)
        return (struct decision){OUTCOME_PUT_OFF, .why = "actions are paused"};
    return (struct decision){.outcome = live ? OUTCOME_DONE : OUTCOME_DRY_RUN};
}

void loan_change_add_eviction(loan_changes *changes, const struct lending *lending,
                              const struct loan *loan, int error) {
    struct loan_change change = begin(DECISION_EVICT, lending, loan);
    change.decision = unless_live(lending, loan->gives_way);
    if (error) {
        change.decision.outcome = error == -ESRCH ? OUTCOME_REFUSED : OUTCOME_FAILED;
        TEXT_COPY(change.decision.why, error == -ESRCH ? "it has ended" : strerror(-error));
    }
    TEXT_FORMAT(change.incident.reason,
                "it is opportunistic and holds %s, and the node has only %s available; it had "
                "worked for %s",
                show(loan->found.held_bytes, UNIT_BYTES).text,
                show(lending->available_bytes, UNIT_BYTES).text,
                show(round(loan->work_seconds), UNIT_SECONDS).text);
    VEC_ADD(changes, change);
}

static void add_start_beyond_ram(loan_changes *changes, const struct lending *lending,
                                 const struct loan *loan) {
    bool live = loan_is_under_overcommit(lending, loan), awaited = loan->backing == BACKING_AWAITED;
    bool had_to_wait =
        !live && (awaited || overcommit_free_bytes(lending, loans_idle_spare(lending)) < 0);
    struct loan_change change = begin(had_to_wait ? DECISION_DELAY
                                      : awaited   ? DECISION_GUARANTEE
                                                  : DECISION_OPPORTUNISTIC,
                                      lending, loan);
    change.decision = unless_live(lending, live);
    if (live && awaited)
        change.decision =
            (struct decision){OUTCOME_PUT_OFF, .why = "it gets the next room that comes"};
    TEXT_FORMAT(change.incident.reason, "its %s are beyond the %s that the node guarantees%s",
                show(loan->allocated_bytes, UNIT_BYTES).text,
                show(lending->overcommit.backed_bytes, UNIT_BYTES).text,
                awaited       ? ", and it cannot be opportunistic"
                : had_to_wait ? ", and no memory is free for it"
                              : "");
    VEC_ADD(changes, change);
}

void loan_change_add_backing(loan_changes *changes, const struct lending *lending,
                             struct loan *loan) {
    struct loan_notes *notes = &loan->notes;
    if (loan->backing == BACKING_GUARANTEED && notes->recorded_gives_way) {
        struct loan_change change = begin(DECISION_GUARANTEE, lending, loan);
        TEXT_FORMAT(change.incident.reason, "its %s now fit in the %s that the node guarantees",
                    show(loan->allocated_bytes, UNIT_BYTES).text,
                    show(lending->overcommit.backed_bytes, UNIT_BYTES).text);
        VEC_ADD(changes, change);
    } else if (loan->backing > BACKING_GUARANTEED &&
               (loan->backing != notes->recorded_backing ||
                loan->gives_way != notes->recorded_gives_way)) {
        add_start_beyond_ram(changes, lending, loan);
    }
    if (loan->would_have_gone && !notes->recorded_gone)
        loan_change_add_eviction(changes, lending, loan, 0);
    notes->recorded_backing = loan->backing;
    notes->recorded_gives_way = loan->gives_way;
    notes->recorded_gone = loan->would_have_gone;
}
