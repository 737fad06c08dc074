#include "sizing/retry.h"

#include "sizing/rule.h"

/* HTCondor counts one periodic hold this often at most. */
enum { HOLDS_OF_ONE_RUN = 3 };

static struct retry stay(enum retry_step step, const char *why_not) {
    struct retry retry = {step, .request_mib = NAN, .release_time = NAN};
    TEXT_COPY(retry.why_not, why_not);
    return retry;
}

struct retry retry_leave(const char *why_not) {
    return stay(RETRY_LEAVE, why_not);
}

static struct formatted limit_met(const struct job_ad *job, const struct retry_rules *rules,
                                  double number, double now) {
    if (number > rules->max_retries)
        return text_formatted("it has had the %.0f retries that SLOTMEM_MAX_RETRIES gives",
                              rules->max_retries);
    if (job->holds > rules->max_releases)
        return text_formatted("it has been held more often than SYSTEM_MAX_RELEASES allows");
    if (now - job->submitted > rules->max_age_seconds)
        return text_formatted("it is older than SLOTMEM_GIVE_UP_AGE");
    return (struct formatted){""};
}

bool retry_is_below_peak(const struct job_ad *job) {
    return job->status == STATUS_IDLE && job->runs > 0 && job->measured && !job->retried &&
           !job->own_retries && job->peak_bytes > job->current_bytes &&
           job->peak_bytes > job->allocated_bytes;
}

bool retry_is_owed(const struct job_ad *job) {
    return (job->retried && job->owed) || job->gave_way;
}

bool retry_is_for_hold(const struct job_ad *job) {
    bool was_lowered = job->lowered ? job->fell_short : job->retried && job->owed;
    return job->status == STATUS_HELD &&
           (job->hold.cause != HOLD_NOT_MEMORY || (was_lowered && job_ad_is_held_by_rule(job)));
}

struct retry retry_plan(const struct job_ad *job, const struct retry_rules *rules, double now) {
    const struct hold *hold = &job->hold;
    double current = job->current_bytes / MIB;
    if (retry_is_below_peak(job))
        return (struct retry){RETRY_RESIZE, sizing_rounded_mib(job->peak_bytes / MIB),
                              .release_time = NAN};
    if (!retry_is_for_hold(job) || !job_ad_takes_slot(job))
        return retry_leave("");
    if (job->released)
        return retry_leave("it was held again before it could run");
    /* A lowered run that fell short is not its owner's fault, so no limit or delay applies. */
    if (job->lowered)
        return (struct retry){RETRY_RESTORE, job->requested_bytes / MIB, .release_time = now};
    if (retry_is_owed(job) && !(job->holds > rules->max_releases + HOLDS_OF_ONE_RUN))
        return (struct retry){RETRY_RELEASE, current, .release_time = now};
    if (hold->holder == HELD_BY_JOB)
        return retry_leave("its own periodic_hold or on_exit_hold did that");
    if (job->own_retries && hold_triggers_htcondors_retry(job->hold_code, job->hold_subcode))
        return retry_leave("it has retry_request_memory, and has had all of those sizes");

    bool outgrew = hold->cause == HOLD_OUTGREW;
    struct retry retry = {
        .step = outgrew && !job->retried ? RETRY_RESIZE : RETRY_RELEASE,
        .request_mib = current,
        .number = outgrew ? job->retries + !job->retried : 0,
        .release_time = fmin(job->status_since, now) + rules->delay_seconds,
    };
    struct formatted limit = limit_met(job, rules, retry.number, now);
    if (limit.text[0])
        return stay(RETRY_REFUSE, limit.text);
    if (retry.step == RETRY_RELEASE && current <= hold->reached_mib)
        return stay(RETRY_REFUSE, "its request is no more than it has used");
    if (retry.step == RETRY_RELEASE)
        return retry;
    if (isnan(hold->reached_mib))
        return stay(RETRY_REFUSE, "nothing says how much memory it had");
    /* The size follows from the run alone, so deciding twice for one run comes to the same. */
    retry.request_mib = fmax(sizing_after_stop_mib(hold->reached_mib), current);
    return retry;
}

void retry_fit(struct retry *retry, const struct job_ad *job, double allowed_mib,
               const char *limit) {
    retry->request_mib = allowed_mib;
    if (job->status == STATUS_IDLE && allowed_mib <= job->current_bytes / MIB)
        *retry = retry_leave("");
    if (job->status == STATUS_HELD && !(allowed_mib > job->hold.reached_mib))
        *retry = stay(RETRY_REFUSE,
                      FORMAT("it needs more than %.0f MiB, and %s", job->hold.reached_mib, limit));
}

struct formatted retry_release_reason(const struct retry *retry, const struct job_ad *job,
                                      const struct retry_rules *rules, bool rough) {
    if (job->hold.cause == HOLD_NODE_RAN_OUT && !job->retried)
        return text_formatted(RELEASED_RUN "%.0f " RELEASED_FOR_NODE ". The job was within its "
                                           "size, so its request and its submit file can stay",
                              job->runs);
    if (!retry->number)
        return text_formatted(RELEASED_RUN "%.0f was tried with less memory than was asked for, "
                                           "and was held. The job asks for %.0f MiB again, so "
                                           "its submit file can stay",
                              job->runs, retry->request_mib);
    /* A job that the kernel kills at its limit has used all of that. */
    double used = job->hold.holder == HELD_BY_KERNEL || isnan(job->hold.used_mib)
                      ? job->hold.reached_mib
                      : job->hold.used_mib;
    if (rough)
        used = used > 0 ? fmax(used - fmod(used, sizing_step_mib(used)), 1) : NAN;
    struct formatted reason =
        text_formatted(RELEASED_RUN "%.0f was stopped after it used %s. ", job->runs,
                       isnan(used) ? "more memory than it asked for"
                                   : FORMAT("at least %.0f MiB of memory", used));
    if (isnan(retry->request_mib))
        TEXT_APPEND(reason.text,
                    "The job's own request_memory now asks for more (retry %.0f of %.0f)",
                    retry->number, rules->max_retries);
    else
        TEXT_APPEND(reason.text,
                    "The job now asks for %.0f MiB (retry %.0f of %.0f). In its submit file, put "
                    "request_memory = %.0fM",
                    retry->request_mib, retry->number, rules->max_retries, retry->request_mib);
    return reason;
}
