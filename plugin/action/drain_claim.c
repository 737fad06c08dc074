#include "action/drain_claim.h"

#include "action/run_lock.h"
#include "base/system.h"
#include "base/task.h"
#include "condor/drain_share.h"

#include <pthread.h>

/* The claim of a process that was killed lapses after this many seconds. */
#define CLAIM_SECONDS "120"

static const double WAIT_SECONDS = 30, WITHDRAW_SECONDS = 30, DEFAULT_UPDATE_INTERVAL = 300;

struct survey {
    struct condor client; /* Its default timeout is short enough to fit in an action's. */
    char collector[1024];
    struct pool_slot me;
    double percent;
};

/* The main thread holds this while it makes the claim and from the drain's start on, so that a
 * signal cannot withdraw the claim just before it is made, or from under the drain. */
static pthread_mutex_t claim_lock = PTHREAD_MUTEX_INITIALIZER;
static sigset_t stop_signals;

/* The tool reads the attribute from a file. A pipe works even when every disk is full. */
static bool set_claim(struct condor *condor, uint64_t claim) {
    AUTO_FREE char *said =
        CONDOR_RUN(condor, "sh", "-c",
                   FORMAT("echo SlotmemDrainClaim = %llu | condor_update_machine_ad /dev/stdin",
                          (unsigned long long)claim));
    return said;
}

static void withdraw(void) {
    set_claim(&(struct condor){.as_caller = true, .timeout_seconds = WITHDRAW_SECONDS}, 0);
}

/* It has a thread of its own, because SIGKILL comes sooner than a hung collector's timeout. */
static void withdraw_on_signal(void *unused) {
    (void)unused;
    int signal;
    sigwait(&stop_signals, &signal);
    pthread_mutex_lock(&claim_lock);
    withdraw();
    _exit(128 + SIGTERM);
}

static bool watch_signals(void) {
    sigemptyset(&stop_signals);
    sigaddset(&stop_signals, SIGTERM);
    sigaddset(&stop_signals, SIGINT);
    sigaddset(&stop_signals, SIGHUP);
    pthread_sigmask(SIG_BLOCK, &stop_signals, NULL);
    return task_start(withdraw_on_signal, free, NULL);
}

static struct result silent_collector(const struct survey *survey) {
    log_line(LOG_WARNING, "%s", survey->client.problem);
    return result_of(RESULT_PUT_OFF, "the collector does not answer");
}

/* Each startd has a slot 1, so its other slots matter only if they show a drain or a claim. */
static const char SLOTS_THAT_COUNT[] =
    "DynamicSlot =!= true && Offline =!= true && "
    "((SlotID ?: 1) == 1 || Draining =?= true || (SlotmemDrainClaim ?: 0) =!= 0)";
static const char DRAINS_FOR_SLOTMEM[] =
    "Draining =?= true && substr(DrainReason ?: \"\", 0, 9) == \"" DRAIN_REASON_PREFIX "\"";
static const char CLAIM_IS_LIVE[] =
    "(SlotmemDrainClaim ?: 0) / 1000000 + " CLAIM_SECONDS " >= MyCurrentTime";

/* Puts the drain off if the cap is reached. Otherwise *turn says whether it may start. */
static struct result count_drains(struct survey *survey, enum drain_turn *turn) {
    enum { NAME, DRAINING, LIVE, CLAIM, CELLS };
    AUTO_FREE char *text = CONDOR_RUN(&survey->client, "condor_status", "-pool", survey->collector,
                                      "-constraint", SLOTS_THAT_COUNT, "-af:t", "Name",
                                      DRAINS_FOR_SLOTMEM, CLAIM_IS_LIVE, "SlotmemDrainClaim ?: 0");
    if (!text)
        return silent_collector(survey);
    pool_slots pool = {0};
    bool whole = true;
    for (char *rest = text, *cell[CELLS]; whole && ads_row(&rest, cell, CELLS);) {
        struct pool_slot slot = {ads_node_of(cell[NAME]), text_equal(cell[DRAINING], "true"),
                                 text_equal(cell[LIVE], "false") ? 0
                                                                 : strtoull(cell[CLAIM], NULL, 10)};
        whole = VEC_ADD(&pool, slot);
    }
    struct drain_share share = drain_share_decide(&pool, survey->me, survey->percent);
    VEC_FREE(&pool);
    *turn = share.turn;
    if (!whole)
        return result_of(RESULT_PUT_OFF, "out of memory");
    if (!share.nodes)
        return result_of(RESULT_PUT_OFF, "the collector knows no node");
    if (share.turn == TURN_FULL)
        return result_of(RESULT_PUT_OFF,
                         "the cap of %g%% is reached: slotmem may drain %zu of %zu nodes",
                         survey->percent, share.allowed, share.nodes);
    return GO_ON;
}

/* A collector that has just started knows only some nodes, and perhaps not the drained ones. */
static struct result check_collector_age(struct survey *survey) {
    AUTO_FREE char *text =
        CONDOR_RUN(&survey->client, "condor_status", "-pool", survey->collector, "-collector",
                   "-af", "StatsLifetime ?: (time() - DaemonStartTime)");
    if (!text)
        return silent_collector(survey);
    double age = NAN;
    for (char *rest = text, *cell; ads_row(&rest, &cell, 1);)
        age = fmin(age, ads_number(cell));
    if (isnan(age))
        return result_of(RESULT_PUT_OFF, "the collector does not say how long it has been up");
    char setting[32];
    condor_file_setting(&survey->client, "UPDATE_INTERVAL", setting, sizeof setting);
    double interval = ads_number(setting);
    if (age < 2 * (isnan(interval) ? DEFAULT_UPDATE_INTERVAL : interval))
        return result_of(RESULT_PUT_OFF,
                         "the collector has just started, and may not know every node");
    return GO_ON;
}

/* Every node must ask the same collector, and HTCondor would pick one of a list at random. */
static struct result choose_collector(struct survey *survey, const char *named) {
    if (named)
        TEXT_COPY(survey->collector, named);
    else
        condor_file_setting(&survey->client, "COLLECTOR_HOST", survey->collector,
                            sizeof survey->collector);
    survey->collector[strcspn(survey->collector, " ,")] = '\0';
    return survey->collector[0] ? check_collector_age(survey) : silent_collector(survey);
}

/* A node has one claim, which a second run must not withdraw. The lock ends with the process. */
static struct result lock_out_other_drains(const char *run_dir) {
    int lock = run_lock_take(run_dir, "drain.lock", false);
    if (lock == -EWOULDBLOCK)
        return result_of(RESULT_PUT_OFF, "another drain of this node is waiting for its turn");
    if (lock < 0)
        return result_of(RESULT_FAILED, "cannot open drain.lock in %s: %s", run_dir,
                         file_problem(lock));
    return GO_ON;
}

static struct result make_claim(struct condor *startd, struct survey *survey,
                                struct drain_claim *claim) {
    double now = clock_wall();
    survey->me.claim = (uint64_t)(now * 1e6);
    TEXT_FORMAT(claim->still_valid,
                "(DaemonStartTime ?: 0) <= %.0f && time() < %.0f + " CLAIM_SECONDS, floor(now),
                floor(now));
    struct result result = GO_ON;
    pthread_mutex_lock(&claim_lock);
    /* A tool that fails may still have reached the startd, so this claim is withdrawn too. */
    claim->made = watch_signals();
    if (!claim->made)
        result = result_of(RESULT_PUT_OFF, "out of memory or threads");
    else if (!set_claim(startd, survey->me.claim))
        result = result_of(RESULT_PUT_OFF, "cannot claim a turn: %s", startd->problem);
    pthread_mutex_unlock(&claim_lock);
    return result;
}

static struct result wait_for_turn(struct survey *survey) {
    for (double deadline = clock_uptime() + WAIT_SECONDS;; clock_pause(1)) {
        enum drain_turn turn = TURN_WAIT;
        struct result result = count_drains(survey, &turn);
        if (result.kind)
            return result;
        /* The collector may have restarted during the wait. */
        if (turn == TURN_GO)
            return check_collector_age(survey);
        if (clock_uptime() >= deadline)
            return result_of(RESULT_PUT_OFF,
                             "the collector has not confirmed this node's turn within %g s",
                             WAIT_SECONDS);
    }
}

struct result drain_claim_turn(struct condor *startd, const char *node, const struct drain_cap *cap,
                               struct drain_claim *claim) {
    struct survey survey = {{.as_caller = true}, .me.node = node, .percent = cap->percent};
    struct result result = lock_out_other_drains(cap->run_dir);
    if (!result.kind)
        result = choose_collector(&survey, cap->collector);
    if (!result.kind)
        result = count_drains(&survey, &(enum drain_turn){TURN_WAIT});
    if (!result.kind)
        result = make_claim(startd, &survey, claim);
    return result.kind ? result : wait_for_turn(&survey);
}

void drain_claim_keep(void) {
    pthread_mutex_lock(&claim_lock);
}

void drain_claim_withdraw(const struct drain_claim *claim) {
    if (claim->made)
        withdraw();
}
