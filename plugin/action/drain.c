#include "action/drain.h"

#include "base/system.h"

#include <ctype.h>

static const double COMPLETION_SECONDS = 20;

static struct result read_drain(struct condor *startd, struct drain *drain) {
    if (!startd_locate(startd) || !drain_read(startd, drain))
        return result_of_silent_startd(startd->problem);
    return GO_ON;
}

/* When a drain's last job ends, the startd sets the retirement time to 0, and restores it only once
 * every slot is drained and idle. A drain that is cancelled in between leaves it at 0. If the
 * config cannot be read, this is assumed, since it only makes the callers wait. */
static bool retirement_is_overridden(struct condor *startd, const struct drain *drain) {
    if (!drain->no_retirement)
        return false;
    AUTO_FREE char *policy = CONDOR_RUN(startd, "condor_config_val", "MAXJOBRETIREMENTTIME");
    return !policy || strstr(policy, "SlotmemDraining");
}

static struct result cancel(struct condor *startd, struct drain *drain) {
    /* The id keeps this from cancelling a drain that has begun since. */
    char id[sizeof drain->id];
    TEXT_COPY(id, drain->id);
    for (double deadline = clock_uptime() + COMPLETION_SECONDS;
         drain->unfinished && retirement_is_overridden(startd, drain);) {
        if (clock_uptime() >= deadline)
            return result_of(RESULT_RETRY_SOON, "the startd is still completing the drain");
        clock_pause(1);
        struct result result = read_drain(startd, drain);
        if (result.kind)
            return result;
    }
    AUTO_FREE char *said =
        CONDOR_RUN(startd, "condor_drain", "-cancel", "-request-id", id, startd->address);
    return said ? GO_ON : result_of(RESULT_FAILED, "%s", startd->problem);
}

/* Each slot's own policy is asked, since a file read later may have replaced any part of ours. */
static struct result check_jobs_would_stay(struct condor *startd, const struct drain *drain) {
    if (drain->lacks_drop_in || (drain->would_evict && !retirement_is_overridden(startd, drain)))
        return result_of(RESULT_REFUSED, "a drain would evict the running jobs: "
                                         "put 50-slotmem.conf in force, or use --evict");
    /* A retirement time that is stuck at 0 is mended by a drain of the idle node. */
    if (drain->would_evict && drain->claimed)
        return result_of(RESULT_RETRY_SOON,
                         "a drain would evict the running jobs: the startd gives them no "
                         "retirement time (is 50-slotmem.conf in force, or was a drain cancelled "
                         "as its last job ended?)");
    /* The startd gives a job no more retirement time than it asks for. nice_user asks for none. */
    AUTO_FREE char *ads =
        STARTD_STATUS(startd, "-snapshot", "-af", "MyType",
                      "MyType == \"Slot.Claim\" && MaxJobRetirementTime isnt undefined");
    if (!ads)
        return result_of(RESULT_RETRY_SOON, "the startd does not tell its jobs' retirement times");
    if (strstr(ads, "Slot.Claim true"))
        return result_of(RESULT_RETRY_SOON,
                         "a drain would evict a running job that limits its own retirement time");
    return GO_ON;
}

static struct result check_no_drain_yet(const struct drain *drain, bool evict) {
    if (drain->by == DRAINER_OTHER)
        return result_of(RESULT_RETRY_SOON, "somebody else is draining this node: %s",
                         drain->reason);
    if (drain->by == DRAINER_SLOTMEM && !evict)
        return result_of(RESULT_DONE, "slotmem is draining this node already");
    return GO_ON;
}

static struct result check_node(struct condor *startd, struct drain *drain, bool evict) {
    struct result result = read_drain(startd, drain);
    if (!result.kind)
        result = check_no_drain_yet(drain, evict);
    return result.kind || evict ? result : check_jobs_would_stay(startd, drain);
}

/* The startd starts the drain only if `condition` holds at that moment. */
static struct result ask_startd(struct condor *startd, struct drain *drain,
                                const struct drain_request *request, const char *condition) {
    struct result result = drain->by == DRAINER_SLOTMEM ? cancel(startd, drain) : GO_ON;
    if (result.kind)
        return result;
    char check[256];
    char reason[sizeof drain->reason];
    TEXT_FORMAT(check, "%s && %s", condition,
                drain->would_evict && !request->evict ? "State =!= \"Claimed\"" : "true");
    TEXT_FORMAT(reason, DRAIN_REASON_PREFIX "%s", request->cause);
    for (char *at = reason; *at; at++)
        if (!isalnum((unsigned char)*at) && !strchr(" .,:()%_-", *at))
            *at = '_';
    bool started = false;
    AUTO_FREE char *said =
        condor_run(startd,
                   CONDOR_WORDS("condor_drain", request->evict ? "-quick" : "-graceful", "-start",
                                "false", "-check", check, "-reason", reason, startd->address),
                   &started);
    if (started)
        return result_of(RESULT_DONE, "draining, for %s", reason);
    struct result failure = result_of(RESULT_FAILED, "%s", startd->problem);
    if (said && (strstr(said, "check expression is false") || strstr(said, "already in progress")))
        failure = result_of(RESULT_PUT_OFF, "the node changed just before the drain");
    if (drain_read(startd, drain))
        result = check_no_drain_yet(drain, request->evict);
    return result.kind ? result : failure;
}

struct result drain_start(struct condor *startd, const struct drain_request *request) {
    struct drain drain = {0};
    struct result result = check_node(startd, &drain, request->evict);
    if (result.kind)
        return result;
    if (isnan(request->cap.percent))
        return ask_startd(startd, &drain, request, "true");

    struct drain_claim claim = {0};
    result = drain_claim_turn(startd, drain.node, &request->cap, &claim);
    /* Jobs or another drain may have started during the wait. */
    if (!result.kind)
        result = check_node(startd, &drain, request->evict);
    if (!result.kind) {
        drain_claim_keep();
        result = ask_startd(startd, &drain, request, claim.still_valid);
    }
    drain_claim_withdraw(&claim);
    return result;
}

struct result drain_undo(struct condor *startd) {
    struct drain drain = {0};
    struct result result = read_drain(startd, &drain);
    if (result.kind)
        return result;
    if (drain.by == DRAINER_NOBODY)
        return result_of(RESULT_DONE, "the node is not draining");
    if (drain.by == DRAINER_OTHER)
        return result_of(RESULT_REFUSED, "this drain is not slotmem's, and stays: %s",
                         drain.reason);
    result = cancel(startd, &drain);
    return result.kind ? result : result_of(RESULT_DONE, "the drain is cancelled");
}
