/* The answer of `slotmem fit` as a JSON document, and the words that its forms share. */
#include "cli/fit.h"

struct fit_survey fit_begin(const struct fit_job *job) {
    return (struct fit_survey){*job,
                               .smallest_request_bytes = SAMPLER_DEFAULTS.smallest_request.number};
}

struct formatted fit_requirement_note(double required_bytes, double allocated_bytes) {
    if (!(allocated_bytes < required_bytes))
        return (struct formatted){""};
    return text_formatted(
        "It gets %.0f MiB: Memory >= %.0f in its requirements only picks a machine "
        "with that much free. If the job needs that much, put request_memory = %.0f, "
        "and drop the requirement.",
        allocated_bytes / MIB, required_bytes / MIB, required_bytes / MIB);
}

static int exit_status(const struct fit_sums *sum) {
    if (sum->jobs_now)
        return EXIT_SUCCESS;
    if (sum->unknown)
        return EXIT_FAILURE;
    return sum->jobs_empty ? EXIT_NO : EXIT_NEVER;
}

int fit_put_answer(struct builder *out, const struct fit_survey *survey) {
    static const char *const ANSWERS[] = {[EXIT_SUCCESS] = "now",
                                          [EXIT_FAILURE] = "unknown",
                                          [EXIT_NO] = "later",
                                          [EXIT_NEVER] = "never"};
    const struct fit_job *job = &survey->job;
    const struct fit_sums *sum = &survey->sums;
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

static json_t *kind_entry(const struct slot_kind *kind) {
    double unknown = kind->sums.unknown ? NAN : 0;
    struct builder out = builder_begin();
    put_text(&out, "kind", kind->partitionable ? "partitionable" : "static");
    put_number(&out, "slots", kind->slots);
    put_number(&out, "largest_bytes", kind->largest_bytes);
    put_number(&out, "allocated_bytes", kind->allocated_bytes);
    put_number(&out, "allocated_cpus", kind->allocated_cpus);
    put_number(&out, "rounded_bytes", kind->cut.bytes);
    put_text(&out, "rounding_setting", kind->cut.setting);
    put_text(&out, "rounding", kind->cut.expression);
    put_flag(&out, "rounding_assumed", kind->cut.assumed);
    put_number(&out, "jobs_now", kind->sums.jobs_now + unknown);
    put_number(&out, "jobs_empty", kind->sums.jobs_empty + unknown);
    put_number(&out, "stranded_bytes", kind->sums.stranded_bytes + unknown);
    return builder_end(&out);
}

static int put_survey(struct builder *out, const struct fit_survey *survey) {
    int status = fit_put_answer(out, survey);
    put_number(out, "nodes", survey->nodes);
    put_number(out, "nodes_now", survey->nodes_now);
    put_number(out, "nodes_empty", survey->nodes_empty);
    put_number(out, "stranded_now_bytes", survey->sums.unknown ? NAN : survey->stranded_now_bytes);
    put_number(out, "largest_bytes", survey->largest_bytes);
    put_number(out, "largest_free_bytes", survey->largest_free_bytes);
    put_number(out, "slots_closed", survey->closed);
    put_number(out, "slots_busy", survey->busy);
    put_number(out, "slots_short_of_memory", survey->short_of_memory);
    put_number(out, "slots_short_of_cores", survey->short_of_cores);
    put_number(out, "slots_unmatched", survey->unmatched);
    put_number(out, "slots_too_small", survey->too_small);
    put_number(out, "slots_cut_too_small", survey->cut_too_small);
    put_list(out, "kinds");
    VEC_EACH (kind, &survey->kinds)
        put_item(out, "kinds", kind_entry(kind));
    return status;
}

int fit_pool_put(struct builder *out, const struct fit_job *job, const struct whole_ad *ad) {
    struct condor condor = condor_as_caller();
    struct fit_survey survey = fit_begin(job);
    bool answered = slot_offers_of_pool(
        &condor, &(struct offer_query){job->request_bytes, job->cpus, fit_survey_add, &survey, ad,
                                       job->only_guaranteed});
    if (!answered)
        log_line(LOG_ERR, "cannot ask the collector for its slots: %s", condor.problem);
    fit_survey_finish(&survey);
    int status = answered ? put_survey(out, &survey) : EXIT_FAILURE;
    fit_survey_free(&survey);
    return status;
}
