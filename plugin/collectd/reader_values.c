#include "collectd/reader.h"

/* An idle slot is remembered for longer than any writer keeps a series that has stopped. */
static const double LINGER_SECONDS = 3600;

static void send_gauge(const char *instance, const char *type, const char *name, double number,
                       cdtime_t time) {
    /* Arithmetic can make a negative NaN, and Prometheus cannot parse "-nan". */
    glue_send(instance, type, name, (value_t){.gauge = isnan(number) ? NAN : number}, time);
}

static bool has_program(const struct job *job, const char *name) {
    for (size_t i = 0; job && i < job->totals.program_count; i++)
        if (text_equal(job->totals.programs[i].name, name))
            return true;
    return false;
}

/* Sends 0 for the owner and programs that have left the slot. `job` is NULL if it is idle. */
static void retract(struct sent_slot *sent, const struct job *job, cdtime_t time) {
    if (sent->owner[0] && (!job || !text_equal(sent->owner, job->subject.who.owner)))
        send_gauge(sent->slot, "slot_owner", sent->owner, 0, time);
    double gone = job && isnan(job->subject.value[SLOT_USED]) ? NAN : 0;
    for (size_t i = 0; i < sent->program_count; i++)
        if (!has_program(job, sent->programs[i].name))
            send_gauge(sent->slot, "process_bytes", sent->programs[i].name, gone, time);
    sent->owner[0] = '\0';
    sent->program_count = 0;
}

static void send_slot(const struct job *job, struct sent_slot *sent, cdtime_t time) {
    const char *slot = job->subject.who.slot;
    for (enum value value = 0; value < FIRST_NODE_VALUE; value++) {
        double number = job->subject.value[value];
        /* An unknown is sent once, to replace what may be the previous job's figure. */
        if (!isnan(number) || sent->known[value])
            send_gauge(slot, VALUES[value].type, VALUES[value].name, number, time);
        sent->known[value] = !isnan(number);
    }
    retract(sent, job, time);
    TEXT_COPY(sent->owner, job->subject.who.owner);
    if (sent->owner[0])
        send_gauge(slot, "slot_owner", sent->owner, 1, time);
    for (size_t i = 0; i < job->totals.program_count; i++) {
        sent->programs[sent->program_count++] = job->totals.programs[i];
        send_gauge(slot, "process_bytes", job->totals.programs[i].name,
                   job->totals.programs[i].bytes, time);
    }
}

static struct sent_slot *sent_for(struct sent *sent, const char *slot) {
    VEC_EACH (known, &sent->slots)
        if (text_equal(known->slot, slot))
            return known;
    struct sent_slot *added = VEC_PUSH(&sent->slots);
    if (added)
        TEXT_COPY(added->slot, slot);
    return added;
}

static void send_slots(const struct ledger *ledger, struct sent *sent, cdtime_t time) {
    VEC_EACH (job, &ledger->jobs) {
        const char *name = job->subject.who.slot;
        bool current = job->state == JOB_RUNNING && ledger_slot(ledger, name) == job;
        struct sent_slot *slot = current ? sent_for(sent, name) : NULL;
        if (!slot)
            continue;
        send_slot(job, slot, time);
        slot->at = ledger->now;
    }
    VEC_EACH (slot, &sent->slots)
        if (slot->at != ledger->now)
            retract(slot, NULL, time);
    VEC_KEEP(slot, &sent->slots, ledger->now - slot->at < LINGER_SECONDS);
}

static void send_owner(const struct owner *owner, cdtime_t time) {
    send_gauge("node", "owner_requested_bytes", owner->name, owner->requested_bytes, time);
    send_gauge("node", "owner_allocated_bytes", owner->name, owner->allocated_bytes, time);
    send_gauge("node", "owner_used_bytes", owner->name, owner->used_bytes, time);
    send_gauge("node", "owner_leftover_bytes", owner->name, owner->leftover_bytes, time);
}

static void send_owners(const struct ledger *ledger, struct sent *sent, cdtime_t time) {
    VEC_EACH (before, &sent->owners) {
        bool remains = false;
        VEC_EACH (owner, &ledger->owners)
            remains |= text_equal(owner->name, before->name);
        if (!remains)
            send_owner(before, time);
    }
    sent->owners.count = 0;
    VEC_EACH (owner, &ledger->owners) {
        send_owner(owner, time);
        struct owner *nothing = VEC_PUSH(&sent->owners);
        if (nothing)
            TEXT_COPY(nothing->name, owner->name);
    }
}

void reader_send_values(const struct ledger *ledger, struct sent *sent, cdtime_t time) {
    send_slots(ledger, sent, time);
    send_owners(ledger, sent, time);
    for (enum value value = FIRST_NODE_VALUE; value < VALUE_COUNT; value++) {
        const struct value_info *info = &VALUES[value];
        if (value == NODE_OOM_KILLS)
            glue_send("node", info->type, "", (value_t){.derive = (derive_t)ledger->oom_kills},
                      time);
        else
            send_gauge("node", info->type, info->name, ledger->node.value[value], time);
    }
}
