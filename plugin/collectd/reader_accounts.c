/* What each owner's jobs add up to over time. These values have an owner's name and no job's, so
 * the number of series does not grow with the number of jobs. */
#include "collectd/reader.h"

#include "sizing/advice.h"

/* An account goes on while its owner has no job here, so that writers see no reset. */
static const double LINGER_SECONDS = 3600;
/* Advice is sent for long enough that a slow scrape sees it. */
static const double ADVICE_SECONDS = 600;

struct account {
    char owner[NAME_SIZE];
    double wasted_byte_seconds, opened_at, active_at;
    double advised_bytes, advised_at;
    derive_t jobs_stopped;
};

static VEC(struct account) accounts;

static struct account *account_of(const char *owner, double now) {
    struct account *account = VEC_FIND(known, &accounts, text_equal(known->owner, owner));
    if (!account && (account = VEC_PUSH(&accounts))) {
        TEXT_COPY(account->owner, owner);
        account->advised_bytes = NAN;
        account->opened_at = now;
    }
    return account;
}

void reader_account_ending(const struct ledger *ledger, const struct job *job, bool stopped) {
    const struct subject *run = &job->subject;
    struct account *account = run->who.owner[0] ? account_of(run->who.owner, ledger->now) : NULL;
    if (!account)
        return;
    account->active_at = ledger->now;
    account->jobs_stopped += stopped;
    struct sibling ended =
        advice_run_on_node(&(struct ended_job){.requested_bytes = run->value[SLOT_REQUESTED],
                                               .allocated_bytes = run->value[SLOT_ALLOCATED],
                                               .peak_bytes = run->value[SLOT_PEAK],
                                               .peak_upper_bytes = job->peak.upper_bytes,
                                               .oom_killed = job->ending.oom_killed,
                                               .starved = job->peak.starved},
                           job_ended_how(job), stopped);
    double advised = advice_for((struct sibling_group){&ended, 1}).request_mib * MIB;
    if (advised == fmax(advised, account->advised_bytes)) {
        account->advised_bytes = advised;
        account->advised_at = ledger->now;
    }
}

void reader_send_accounts(const struct ledger *ledger, cdtime_t time) {
    static double previous_at;
    VEC_EACH (owner, &ledger->owners) {
        struct account *account = account_of(owner->name, ledger->now);
        if (!account)
            continue;
        /* A terabyte fills 63 bits in some months, and the counter then starts again. */
        if (account->opened_at < ledger->now)
            account->wasted_byte_seconds = fmod(
                account->wasted_byte_seconds + owner->unused_bytes * (ledger->now - previous_at),
                0x1p62);
        account->active_at = ledger->now;
    }
    previous_at = ledger->now;
    VEC_KEEP(account, &accounts, ledger->now - account->active_at < LINGER_SECONDS);
    VEC_EACH (account, &accounts) {
        if (ledger->now - account->advised_at > ADVICE_SECONDS)
            account->advised_bytes = NAN;
        glue_send("node", "owner_wasted_byte_seconds", account->owner,
                  (value_t){.derive = (derive_t)account->wasted_byte_seconds}, time);
        glue_send("node", "owner_jobs_stopped", account->owner,
                  (value_t){.derive = account->jobs_stopped}, time);
        glue_send("node", "owner_advised_bytes", account->owner,
                  (value_t){.gauge = account->advised_bytes}, time);
    }
}
