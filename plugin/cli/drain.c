#include "cli/drain_claim.h"

#include <ctype.h>

static const double COMPLETION_SECONDS = 20;

static bool evict;
static const char *max_share, *collector;
static struct drain_claim claim = {.still_valid = "true"};

static const struct flag FLAGS[] = {
    {"--evict", .on = &evict},
    {"--max-share", "PERCENT%", .text = &max_share},
    {"--pool", "HOST", .text = &collector},
    {0},
};

/* What the startd said last. */
static struct drain drain;

static void read_drain(void) {
    if (!startd_locate(&act.condor) || !drain_read(&act.condor, &drain))
        act_put_off_for_startd();
}

/* When a drain's last job ends, the startd sets the retirement time to 0, and restores it only once
 * every slot is drained and idle. A drain that is cancelled in between leaves it at 0. If the
 * config cannot be read, this is assumed, since it only makes the callers wait. */
static bool retirement_is_overridden(void) {
    if (!drain.no_retirement)
        return false;
    AUTO_FREE char *policy = CONDOR_RUN(&act.condor, "condor_config_val", "MAXJOBRETIREMENTTIME");
    return !policy || strstr(policy, "SlotmemDraining");
}

static void cancel(void) {
    /* The id keeps this from cancelling a drain that has begun since. */
    char id[sizeof drain.id];
    TEXT_COPY(id, drain.id);
    for (double deadline = clock_uptime() + COMPLETION_SECONDS;
         drain.unfinished && retirement_is_overridden();) {
        if (clock_uptime() >= deadline)
            act_retry_soon("the startd is still completing the drain");
        clock_pause(1);
        read_drain();
    }
    AUTO_FREE char *said =
        CONDOR_RUN(&act.condor, "condor_drain", "-cancel", "-request-id", id, act.condor.address);
    if (!said)
        act_fail("%s", act.condor.problem);
}

/* Each slot's own policy is asked, since a file read later may have replaced any part of ours. */
static void check_jobs_would_stay(void) {
    if (drain.lacks_drop_in || (drain.would_evict && !retirement_is_overridden()))
        act_refuse("a drain would evict the running jobs: "
                   "put 50-slotmem.conf in force, or use --evict");
    /* A retirement time that is stuck at 0 is mended by a drain of the idle node. */
    if (drain.would_evict && drain.claimed)
        act_retry_soon("a drain would evict the running jobs: the startd gives them no "
                       "retirement time (is 50-slotmem.conf in force, or was a drain cancelled "
                       "as its last job ended?)");
    /* The startd gives a job no more retirement time than it asks for. nice_user asks for none. */
    AUTO_FREE char *ads =
        STARTD_STATUS(&act.condor, "-snapshot", "-af", "MyType",
                      "MyType == \"Slot.Claim\" && MaxJobRetirementTime isnt undefined");
    if (!ads)
        act_retry_soon("the startd does not tell its jobs' retirement times");
    if (strstr(ads, "Slot.Claim true"))
        act_retry_soon("a drain would evict a running job that limits its own retirement time");
}

static void check_no_drain_yet(void) {
    if (drain.by == DRAINER_OTHER)
        act_retry_soon(FORMAT("somebody else is draining this node: %s", drain.reason));
    if (drain.by == DRAINER_SLOTMEM && !evict)
        act_done("slotmem is draining this node already");
}

static void check_drain(void) {
    read_drain();
    check_no_drain_yet();
    if (!evict)
        check_jobs_would_stay();
}

static void start_drain(void) {
    if (max_share)
        drain_claim_turn(&claim, check_drain);
    if (drain.by == DRAINER_SLOTMEM)
        cancel();
    char check[256];
    char reason[sizeof drain.reason];
    const char *cause = act_variable("SLOTMEM_REASON");
    TEXT_FORMAT(check, "%s && %s", claim.still_valid,
                drain.would_evict && !evict ? "State =!= \"Claimed\"" : "true");
    TEXT_FORMAT(reason, DRAIN_REASON_PREFIX "%s", cause ? cause : "by hand");
    for (char *at = reason; *at; at++)
        if (!isalnum((unsigned char)*at) && !strchr(" .,:()%_-", *at))
            *at = '_';
    bool started = false;
    AUTO_FREE char *said =
        condor_run(&act.condor,
                   CONDOR_WORDS("condor_drain", evict ? "-quick" : "-graceful", "-start", "false",
                                "-check", check, "-reason", reason, act.condor.address),
                   &started);
    if (started)
        act_done("draining, for %s", reason);
    struct condor failed = act.condor;
    if (drain_read(&act.condor, &drain))
        check_no_drain_yet();
    if (said && (strstr(said, "check expression is false") || strstr(said, "already in progress")))
        act_put_off("the node changed just before the drain");
    act_fail("%s", failed.problem);
}

static int command_drain(void) {
    struct amount share = {0};
    if (max_share && (!amount_parse(max_share, UNIT_BYTES, &share) || !share.is_share ||
                      share.number < 0 || share.number > 1))
        return cli_bad_usage("--max-share expects a share from 0% to 100%", NULL);
    if (collector && !(collector[0] && TEXT_COPY(claim.collector, collector)))
        return cli_bad_usage("--pool expects a collector's name", NULL);
    if (!max_share && collector)
        return cli_bad_usage("--pool is for --max-share", NULL);
    claim.percent = 100 * share.number;
    claim.node = drain.node;
    act_run((struct act_steps){ON_NODE, "a drain", evict, check_drain, start_drain});
}

COMMAND(drain, TO_STEER, FLAGS,
        "Start no new job, and let the running ones finish, or --evict them.");

static void perform_undrain(void) {
    if (drain.by == DRAINER_NOBODY)
        act_done("the node is not draining");
    if (drain.by == DRAINER_OTHER)
        act_refuse("this drain is not slotmem's, and stays: %s", drain.reason);
    cancel();
    act_done("the drain is cancelled");
}

static int command_undrain(void) {
    act_run((struct act_steps){ON_ANYTHING, .check = read_drain, perform_undrain});
}

COMMAND(undrain, TO_STEER, NULL, "Cancel slotmem's drain, and nobody else's.");
