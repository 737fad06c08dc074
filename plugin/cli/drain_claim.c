#include "cli/drain_claim.h"

#include "condor/drain_share.h"

#include <pthread.h>
#include <sys/file.h>

/* The claim of a process that was killed lapses after this many seconds. */
#define CLAIM_SECONDS "120"

static const double WAIT_SECONDS = 30, WITHDRAW_SECONDS = 30, DEFAULT_UPDATE_INTERVAL = 300;

/* The collector gets less time than the startd, so that the wait fits in an action's timeout. */
static struct condor client = {.as_caller = true};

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

static void watch_signals(void) {
    sigemptyset(&stop_signals);
    sigaddset(&stop_signals, SIGTERM);
    sigaddset(&stop_signals, SIGINT);
    sigaddset(&stop_signals, SIGHUP);
    pthread_sigmask(SIG_BLOCK, &stop_signals, NULL);
    if (!task_start(withdraw_on_signal, free, NULL))
        act_put_off("out of memory or threads");
}

static _Noreturn void put_off_for_collector(void) {
    log_line(LOG_WARNING, "%s", client.problem);
    act_put_off("the collector does not answer");
}

/* Each startd has a slot 1, so its other slots matter only if they show a drain or a claim. */
static const char SLOTS_THAT_COUNT[] =
    "DynamicSlot =!= true && Offline =!= true && "
    "((SlotID ?: 1) == 1 || Draining =?= true || (SlotmemDrainClaim ?: 0) =!= 0)";
static const char DRAINS_FOR_SLOTMEM[] =
    "Draining =?= true && substr(DrainReason ?: \"\", 0, 9) == \"" DRAIN_REASON_PREFIX "\"";
static const char CLAIM_IS_LIVE[] =
    "(SlotmemDrainClaim ?: 0) / 1000000 + " CLAIM_SECONDS " >= MyCurrentTime";

/* Returns whether it is this node's turn. Puts the drain off if the cap is reached. */
static bool survey(const struct drain_claim *claim, uint64_t mine) {
    enum { NAME, DRAINING, LIVE, CLAIM, CELLS };
    AUTO_FREE char *text = CONDOR_RUN(&client, "condor_status", "-pool", claim->collector,
                                      "-constraint", SLOTS_THAT_COUNT, "-af:t", "Name",
                                      DRAINS_FOR_SLOTMEM, CLAIM_IS_LIVE, "SlotmemDrainClaim ?: 0");
    if (!text)
        put_off_for_collector();
    pool_slots pool = {0};
    for (char *rest = text, *cell[CELLS]; ads_row(&rest, cell, CELLS);) {
        struct pool_slot slot = {ads_node_of(cell[NAME]), text_equal(cell[DRAINING], "true"),
                                 text_equal(cell[LIVE], "false") ? 0
                                                                 : strtoull(cell[CLAIM], NULL, 10)};
        if (!VEC_ADD(&pool, slot))
            act_put_off("out of memory");
    }
    struct drain_share share =
        drain_share_decide(&pool, (struct pool_slot){claim->node, false, mine}, claim->percent);
    VEC_FREE(&pool);
    if (!share.nodes)
        act_put_off("the collector knows no node");
    if (share.turn == TURN_FULL)
        act_put_off("the cap of %g%% is reached: slotmem may drain %zu of %zu nodes",
                    claim->percent, share.allowed, share.nodes);
    return share.turn == TURN_GO;
}

/* A collector that has just started knows only some nodes, and perhaps not the drained ones. */
static void check_collector_age(const char *collector) {
    AUTO_FREE char *text = CONDOR_RUN(&client, "condor_status", "-pool", collector, "-collector",
                                      "-af", "StatsLifetime ?: (time() - DaemonStartTime)");
    if (!text)
        put_off_for_collector();
    double age = NAN;
    for (char *rest = text, *cell; ads_row(&rest, &cell, 1);)
        age = fmin(age, ads_number(cell));
    if (isnan(age))
        act_put_off("the collector does not say how long it has been up");
    char setting[32];
    condor_file_setting(&client, "UPDATE_INTERVAL", setting, sizeof setting);
    double interval = ads_number(setting);
    if (age < 2 * (isnan(interval) ? DEFAULT_UPDATE_INTERVAL : interval))
        act_put_off("the collector has just started, and may not know every node");
}

/* A node has one claim, which a second run must not withdraw. Only root may open the lock, and it
 * is held until the command ends. */
static void lock_out_other_drains(void) {
    AUTO_CLOSE int dir = file_own_dir(paths_run_dir());
    int lock = dir < 0 ? dir : openat(dir, "drain.lock", O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    if (lock < 0)
        act_fail("cannot open drain.lock in %s: %s", paths_run_dir(),
                 file_problem(dir < 0 ? dir : -errno));
    if (flock(lock, LOCK_EX | LOCK_NB) < 0)
        act_put_off("another drain of this node is waiting for its turn");
}

static uint64_t make_claim(struct drain_claim *claim) {
    double now = clock_wall();
    uint64_t mine = (uint64_t)(now * 1e6);
    TEXT_FORMAT(claim->still_valid,
                "(DaemonStartTime ?: 0) <= %.0f && time() < %.0f + " CLAIM_SECONDS, floor(now),
                floor(now));
    pthread_mutex_lock(&claim_lock);
    watch_signals();
    if (atexit(withdraw) != 0)
        act_put_off("out of memory");
    if (!set_claim(&act.condor, mine))
        act_put_off("cannot claim a turn: %s", act.condor.problem);
    pthread_mutex_unlock(&claim_lock);
    return mine;
}

void drain_claim_turn(struct drain_claim *claim, void (*check_again)(void)) {
    lock_out_other_drains();
    /* Every node must ask the same collector, and HTCondor would pick one of a list at random. */
    if (!claim->collector[0])
        condor_file_setting(&client, "COLLECTOR_HOST", claim->collector, sizeof claim->collector);
    claim->collector[strcspn(claim->collector, " ,")] = '\0';
    if (!claim->collector[0])
        put_off_for_collector();
    check_collector_age(claim->collector);
    survey(claim, 0);

    uint64_t mine = make_claim(claim);
    for (double deadline = clock_uptime() + WAIT_SECONDS; !survey(claim, mine); clock_pause(1))
        if (clock_uptime() >= deadline)
            act_put_off("the collector has not confirmed this node's turn within %g s",
                        WAIT_SECONDS);
    check_collector_age(claim->collector);
    check_again(); /* Jobs or another drain may have started during the wait. */
    pthread_mutex_lock(&claim_lock);
}
