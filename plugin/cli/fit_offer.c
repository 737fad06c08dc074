#include "account/totals.h"
#include "cli/fit.h"

bool offer_is_partitionable(char *const cell[FIT_CELLS]) {
    return text_equal(cell[FIT_KIND], "\"Partitionable\"");
}

bool offer_ask_rounding(struct condor *startd, const struct fit_job *job,
                        char *const cell[FIT_CELLS], struct rounding *rounding, bool *must) {
    struct setting setting;
    if (!startd_read_rounding(startd, ads_number(cell[FIT_ID]), job->request_bytes, job->cpus,
                              rounding) ||
        !startd_read_setting(startd, "MUST_MODIFY_REQUEST_EXPRS", &setting))
        return false;
    *must = !strcasecmp(setting.value, "true");
    return true;
}

struct offer offer_from(const struct fit_job *job, char *const cell[FIT_CELLS],
                        const struct rounding *rounding, bool must_round) {
    struct offer offer = {
        .slot = {offer_is_partitionable(cell),
                 must_round || text_equal(rounding->setting, "CONSUMPTION_MEMORY"),
                 rounding->bytes},
        .open = text_equal(cell[FIT_OPEN], "true"),
        .spare = {ads_number(cell[FIT_FREE]) * MIB, ads_number(cell[FIT_CORES])},
        .all = {ads_number(cell[FIT_ALL]) * MIB, ads_number(cell[FIT_ALL_CORES])},
    };
    offer.now = offer.open ? fit_fill(job, &offer.slot, offer.spare)
                           : (struct fit){0, NAN, offer.spare, FIT_TAKEN};
    offer.empty = fit_fill(job, &offer.slot, offer.all);
    return offer;
}

double offer_stranded(const struct offer *offer, const struct fit *fit) {
    return offer->slot.partitionable ? totals_stranded(fit->left.bytes, fit->left.cpus,
                                                       SAMPLER_DEFAULTS.smallest_request.number)
                                     : 0;
}

void offers_add(struct offers *sum, const struct offer *offer) {
    sum->unknown |= isnan(offer->now.jobs + offer->empty.jobs);
    sum->jobs_now += fmax(offer->now.jobs, 0);
    sum->jobs_empty += fmax(offer->empty.jobs, 0);
    sum->stranded_bytes += offer->empty.jobs > 0 ? offer_stranded(offer, &offer->empty) : 0;
}

static int exit_status(const struct offers *sum) {
    if (sum->jobs_now)
        return EXIT_SUCCESS;
    if (sum->unknown)
        return EXIT_FAILURE;
    return sum->jobs_empty ? EXIT_NO : EXIT_NEVER;
}

int offers_put(struct builder *out, const struct fit_job *job, const struct offers *sum) {
    static const char *const ANSWERS[] = {[EXIT_SUCCESS] = "now",
                                          [EXIT_FAILURE] = "unknown",
                                          [EXIT_NO] = "later",
                                          [EXIT_NEVER] = "never"};
    int status = exit_status(sum);
    double unknown = sum->unknown ? NAN : 0;
    put_number(out, "requested_bytes", job->request_bytes);
    put_number(out, "required_bytes", job->required_bytes ? job->required_bytes : NAN);
    put_number(out, "cpus", job->cpus);
    put_text(out, "fits", ANSWERS[status]);
    put_number(out, "jobs_now", sum->jobs_now + unknown);
    put_number(out, "jobs_empty", sum->jobs_empty + unknown);
    put_number(out, "stranded_bytes", sum->stranded_bytes + unknown);
    return status;
}
