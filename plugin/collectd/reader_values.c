#include "collectd/reader.h"

/* An idle slot is remembered for longer than any writer keeps a series that has stopped. */
static const double LINGER_SECONDS = 3600;

/* A series lingers in writers until it is replaced, so what was sent last is remembered. */
struct sent_slot {
    char slot[NAME_SIZE], owner[NAME_SIZE];
    bool known[FIRST_NODE_VALUE];
    struct program programs[MAX_PROGRAMS + 1];
    size_t program_count;
    double at;
};

static VEC(struct sent_slot) sent_slots;
static VEC(struct owner) sent_owners; /* Their sizes are 0, to be sent once they have gone. */
static cdtime_t sample_time;

static void send_gauge(const char *instance, const char *type, const char *name, double number) {
    /* Arithmetic can make a negative NaN, and Prometheus cannot parse "-nan". */
    glue_send(instance, type, name, (value_t){.gauge = isnan(number) ? NAN : number}, sample_time);
}

static bool has_program(const struct job *job, const char *name) {
    for (size_t i = 0; job && i < job->totals.program_count; i++)
        if (text_equal(job->totals.programs[i].name, name))
            return true;
    return false;
}

/* Sends 0 for the owner and programs that have left the slot. `job` is NULL if it is idle. */
static void retract(struct sent_slot *sent, const struct job *job) {
    if (sent->owner[0] && (!job || !text_equal(sent->owner, job->subject.who.owner)))
        send_gauge(sent->slot, "slot_owner", sent->owner, 0);
    double gone = job && isnan(job->subject.value[SLOT_USED]) ? NAN : 0;
    for (size_t i = 0; i < sent->program_count; i++)
        if (!has_program(job, sent->programs[i].name))
            send_gauge(sent->slot, "process_bytes", sent->programs[i].name, gone);
    sent->owner[0] = '\0';
    sent->program_count = 0;
}

static void send_slot(const struct job *job, struct sent_slot *sent) {
    const char *slot = job->subject.who.slot;
    for (enum value value = 0; value < FIRST_NODE_VALUE; value++) {
        double number = job->subject.value[value];
        /* An unknown is sent once, to replace what may be the previous job's figure. */
        if (!isnan(number) || sent->known[value])
            send_gauge(slot, VALUES[value].type, VALUES[value].name, number);
        sent->known[value] = !isnan(number);
    }
    retract(sent, job);
    TEXT_COPY(sent->owner, job->subject.who.owner);
    if (sent->owner[0])
        send_gauge(slot, "slot_owner", sent->owner, 1);
    for (size_t i = 0; i < job->totals.program_count; i++) {
        sent->programs[sent->program_count++] = job->totals.programs[i];
        send_gauge(slot, "process_bytes", job->totals.programs[i].name,
                   job->totals.programs[i].bytes);
    }
}

static void send_slots(const struct ledger *ledger) {
    VEC_EACH (job, &ledger->jobs) {
        const char *name = job->subject.who.slot;
        if (job->state != JOB_RUNNING || ledger_slot(ledger, name) != job)
            continue;
        struct sent_slot *known = VEC_FIND(sent, &sent_slots, text_equal(sent->slot, name));
        struct sent_slot *slot = known ? known : VEC_PUSH(&sent_slots);
        if (!slot)
            continue;
        TEXT_COPY(slot->slot, name);
        slot->at = ledger->now;
        send_slot(job, slot);
    }
    VEC_EACH (slot, &sent_slots)
        if (slot->at != ledger->now)
            retract(slot, NULL);
    VEC_KEEP(slot, &sent_slots, ledger->now - slot->at < LINGER_SECONDS);
}

static void send_owner(const struct owner *owner) {
    send_gauge("node", "owner_requested_bytes", owner->name, owner->requested_bytes);
    send_gauge("node", "owner_allocated_bytes", owner->name, owner->allocated_bytes);
    send_gauge("node", "owner_used_bytes", owner->name, owner->used_bytes);
    send_gauge("node", "owner_leftover_bytes", owner->name, owner->leftover_bytes);
}

static void send_owners(const struct ledger *ledger) {
    VEC_EACH (before, &sent_owners)
        if (!VEC_FIND(owner, &ledger->owners, text_equal(owner->name, before->name)))
            send_owner(before);
    sent_owners.count = 0;
    VEC_EACH (owner, &ledger->owners) {
        send_owner(owner);
        struct owner *sent = VEC_PUSH(&sent_owners);
        if (sent)
            TEXT_COPY(sent->name, owner->name);
    }
}

void reader_send_values(const struct ledger *ledger, cdtime_t time) {
    sample_time = time;
    send_slots(ledger);
    send_owners(ledger);
    reader_send_accounts(ledger, time);
    for (enum value value = FIRST_NODE_VALUE; value < VALUE_COUNT; value++) {
        double number = ledger->node.value[value];
        if (value_is_counter(value))
            glue_send("node", VALUES[value].type, VALUES[value].name,
                      (value_t){.derive = (derive_t)number}, time);
        else
            send_gauge("node", VALUES[value].type, VALUES[value].name, number);
    }
}
