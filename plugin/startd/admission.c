#include "startd/admission.h"

#include "store/json.h"

/* A restart of collectd must not let jobs through a gate that an action has closed. */
static const double RESTART_SECONDS = 5;

/* For this long, a job is expected to fill its allocation. */
static const double GROWING_SECONDS = 120;

/* While this much of the node is available, it takes all that it advertises, since its admin may
 * advertise more than the RAM on purpose. */
static const double IDLE_RATIO = 0.5;

struct admission admission_decide(const struct admission_input *input, double now) {
    const struct sample_timing *timing = &input->timing;
    struct admission out = {.monitor =
                                advert_monitor(input->collectd_lives, now - timing->began_at,
                                               timing->interval, input->on_stall.limit_seconds)};
    bool runs = out.monitor != MONITOR_STOPPED;
    bool restarts = input->collectd_seen_at > 0 && now - input->collectd_seen_at < RESTART_SECONDS;
    out.may_refuse = runs && input->refuses_jobs && !input->paused;

    /* An action's close counts only while a live action is there to undo it. */
    if (input->gate.by_hand) {
        out.closed_by = CLOSED_BY_HAND;
        TEXT_COPY(out.reason, input->gate.reason);
    } else if (input->gate.closers && input->actions_live && (runs || restarts)) {
        out.closed_by = CLOSED_BY_ACTION;
        TEXT_COPY(out.reason, input->gate.reason);
    } else if (out.may_refuse && out.monitor == MONITOR_STALLED && input->on_stall.closes_gate) {
        out.closed_by = CLOSED_BY_STALL;
        TEXT_COPY(out.reason, "collectd is stalled, and the node may be thrashing");
    }

    /* Slow samples close the gate too, but loans and requeues need their figures in the ad. */
    if (out.monitor == MONITOR_STALLED && sampling_is_slow(timing) &&
        sample_freshness(timing, now) == SAMPLE_FRESH)
        out.monitor = MONITOR_MEASURING;
    return out;
}

struct room admission_room(const struct admission *admission, const json_t *snapshot) {
    const json_t *node = json_object_get(snapshot, "node");
    double available = get_number(node, "available_bytes");
    double total = fmin(get_number(node, "total_bytes"), get_number(node, "limit_bytes"));
    if (!admission->may_refuse || admission->monitor != MONITOR_MEASURING ||
        !(available < IDLE_RATIO * total))
        return (struct room){NAN, NAN};
    double growing = 0;
    double largest = 0;
    /* A slot is cut before its job can be seen, and that job will grow too. */
    double unseen = get_number(node, "allocated_bytes");
    JSON_EACH (slot, json_object_get(snapshot, "slots")) {
        double used = fmax(get_number(slot, "used_bytes"), 0);
        if (get_number(slot, "running_seconds") < GROWING_SECONDS)
            growing += fmax(get_number(slot, "allocated_bytes") - used, 0);
        unseen -= fmax(get_number(slot, "allocated_bytes"), 0);
        largest = fmax(largest, used);
    }
    growing += fmax(unseen, 0);
    /* On a claim, a job takes the place of one that the sample may still have counted. */
    return (struct room){fmax(available - growing, 0), available + largest};
}
