#include "account/fit.h"

/* The requirement is matched with what is free, and not again with the slot that is cut from it. */
static enum fit_stop obstacle(const struct fit_job *job, struct fit_room room,
                              struct fit_room need) {
    if (room.bytes < need.bytes)
        return FIT_MEMORY;
    if (room.cpus < need.cpus)
        return FIT_CPUS;
    return room.bytes < job->required_bytes ? FIT_REQUIREMENT : FIT_TAKEN;
}

/* A job is matched at its plain size, even where rounding then makes that smaller. */
static void cut_slots(struct fit *fit, const struct fit_job *job, struct fit_room size,
                      struct fit_room plain) {
    struct fit_room need = {fmax(size.bytes, plain.bytes), fmax(size.cpus, plain.cpus)};
    if (obstacle(job, fit->left, need) == FIT_TAKEN) {
        double spare_bytes = fit->left.bytes - fmax(need.bytes, job->required_bytes);
        double spare_cpus = fit->left.cpus - need.cpus;
        double jobs = floor(fmin(spare_bytes / size.bytes, spare_cpus / size.cpus)) + 1;
        if (!fit->jobs)
            fit->slot = size;
        fit->jobs += jobs;
        fit->left.bytes -= jobs * size.bytes;
        fit->left.cpus -= jobs * size.cpus;
    }
    fit->stop = obstacle(job, fit->left, need);
}

static bool is_known(struct fit_room size) {
    return size.bytes > 0 && size.cpus > 0;
}

struct fit fit_fill(const struct fit_job *job, const struct fit_slot *slot, struct fit_room room) {
    const struct fit unknown = {NAN, {NAN, NAN}, {NAN, NAN}, FIT_UNKNOWN};
    struct fit_room plain =
        slot->partitionable ? slot->plain : (struct fit_room){job->request_bytes, job->cpus};
    if (isnan(room.bytes + room.cpus) || !is_known(plain))
        return unknown;
    struct fit fit = {0, {NAN, NAN}, room, obstacle(job, room, plain)};
    if (fit.stop != FIT_TAKEN)
        return fit;
    if (!slot->partitionable)
        return (struct fit){1, room, {0, 0}, FIT_TAKEN};
    if (!is_known(slot->rounded))
        return unknown;
    cut_slots(&fit, job, slot->rounded, plain);
    if (!slot->must_round)
        cut_slots(&fit, job, plain, plain);
    return fit;
}
