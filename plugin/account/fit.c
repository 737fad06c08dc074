#include "account/fit.h"

static enum fit_stop obstacle(const struct fit_job *job, struct fit_room room, double size) {
    if (room.bytes < fmax(size, job->request_bytes))
        return FIT_MEMORY;
    if (room.cpus < job->cpus)
        return FIT_CPUS;
    /* The requirement is checked again against the slot that was cut for the job. */
    return size < job->required_bytes ? FIT_REQUIREMENT : FIT_TAKEN;
}

static void take(struct fit *fit, const struct fit_job *job, double size, double jobs) {
    if (!fit->jobs)
        fit->slot_bytes = size;
    fit->jobs += jobs;
    fit->left.bytes -= jobs * size;
    fit->left.cpus -= jobs * job->cpus;
}

static void cut_slots(struct fit *fit, const struct fit_job *job, double size) {
    if (obstacle(job, fit->left, size) == FIT_TAKEN) {
        double by_memory = floor((fit->left.bytes - fmax(size, job->request_bytes)) / size) + 1;
        take(fit, job, size, fmin(by_memory, floor(fit->left.cpus / job->cpus)));
    }
    fit->stop = obstacle(job, fit->left, size);
}

struct fit fit_fill(const struct fit_job *job, const struct fit_slot *slot, struct fit_room room) {
    if (isnan(room.bytes + room.cpus) || (slot->partitionable && !(slot->rounded_bytes > 0)))
        return (struct fit){NAN, NAN, {NAN, NAN}, FIT_UNKNOWN};
    struct fit fit = {0, NAN, room, obstacle(job, room, room.bytes)};
    if (slot->partitionable) {
        cut_slots(&fit, job, slot->rounded_bytes);
        if (fit.stop == FIT_MEMORY && !slot->must_round)
            cut_slots(&fit, job, job->request_bytes);
    } else if (fit.stop == FIT_TAKEN) {
        fit = (struct fit){1, room.bytes, {0, 0}, FIT_TAKEN};
    }
    return fit;
}
