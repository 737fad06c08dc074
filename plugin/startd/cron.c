#include "startd/cron.h"

#include "loan/decoys.h"
#include "startd/job_ads.h"
#include "startd/machine_ad.h"
#include "startd/nudge.h"
#include "startd/reconfig.h"
#include "startd/slot_ads.h"
#include "store/paths.h"

#include <poll.h>
#include <sys/inotify.h>
#include <sys/mman.h>

/* No file changes when collectd dies or stalls, or a pause runs out, so there is a timer too. */
enum { CHECK_MILLISECONDS = 1000 };

/* The startd starts the next process a second after this one ends, and later on a busy node. */
enum { RESTART_SECONDS = 10 };

/* Watches the snapshot, the gate, the pause, and the tags that the lender and `requeue` put on
 * jobs. */
struct watch {
    int inotify, tags;
    bool tags_changed;
};

/* This is done in each round, since a directory may be made late, or anew. */
static void add_watches(struct watch *watch) {
    inotify_add_watch(watch->inotify, paths_run_dir(), IN_MOVED_TO | IN_DELETE);
    inotify_add_watch(watch->inotify, paths_state_dir(), IN_MOVED_TO | IN_DELETE);
    int tags = inotify_add_watch(watch->inotify, FORMAT("%s/" TAGS_DIR, paths_run_dir()),
                                 IN_MOVED_TO | IN_DELETE);
    watch->tags_changed |= tags != watch->tags || watch->inotify < 0;
    watch->tags = tags;
}

/* Returns false once nobody reads the output. */
static bool wait_for_change(struct watch *watch) {
    struct pollfd sources[] = {{.fd = STDOUT_FILENO}, {.fd = watch->inotify, .events = POLLIN}};
    _Alignas(struct inotify_event) char events[4096];
    watch->tags_changed = false;
    (void)poll(sources, COUNT_OF(sources), CHECK_MILLISECONDS);
    for (ssize_t length; (length = read(watch->inotify, events, sizeof events)) > 0;)
        for (const char *at = events; at < events + length;) {
            const struct inotify_event *event = (const struct inotify_event *)at;
            watch->tags_changed |= event->wd == watch->tags || event->mask & IN_Q_OVERFLOW;
            at += sizeof *event + event->len;
        }
    return !sources[0].revents;
}

/* Prints each ad that has changed. Returns whether the collector must hear of that. */
static bool print_changes(struct facts *facts, bool tags_changed, struct loan_offer offer) {
    static struct machine_ad ad;
    double now = clock_uptime();
    bool jobs_changed = facts_update(facts, tags_changed, offer, now);
    enum ad_audience audience = machine_ad_update(&ad, facts, now);
    /* Each ad says whether the collector needs it, which overrides STARTD_CRON_AUTOPUBLISH. */
    if (audience != AD_FOR_NOBODY)
        printf("%s- update:%s\n", ad.latest.text, audience == AD_FOR_COLLECTOR ? "true" : "false");
    /* The gate need not wait for the slots' tables to be made. */
    if (fflush(stdout) == 0 && jobs_changed)
        slot_ads_print(facts->current);
    return audience == AD_FOR_COLLECTOR;
}

/* The lender hears of a job only once its input has come. Until then its slot must not pass for
 * that of the job that had the same number before. */
static void note_starting_jobs(struct loan_watchdog *watchdog, const json_t *snapshot,
                               double backed_bytes) {
    static double noted_at;
    double at = get_number(snapshot, "uptime");
    if (at != noted_at &&
        get_number(json_object_get(snapshot, "node"), "allocated_bytes") > backed_bytes)
        JSON_EACH (slot, json_object_get(snapshot, "slots"))
            if (!get_text(slot, "cgroup")[0])
                loan_watchdog_note_slot(watchdog, get_text(slot, "slot"), '?');
    noted_at = at;
}

static void follow(struct facts *facts, const struct cron_options *options) {
    AUTO_CLOSE int inotify = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
    struct watch watch = {inotify, .tags_changed = true};
    /* Where the limit allows, this keeps the code in RAM while the node thrashes. */
    mlockall(MCL_CURRENT | MCL_ONFAULT);
    /* collectd may be restarting at this very moment, which must not open the gate. */
    facts->input.collectd_seen_at = clock_uptime();
    static struct loan_watchdog watchdog;
    struct loan_offer offer = NO_LOAN_OFFER;
    struct decoys decoys = {0};
    facts_update(facts, false, offer, clock_uptime());
    while (!reconfig_must_end()) {
        add_watches(&watch);
        note_starting_jobs(&watchdog, facts->current, offer.overcommit.backed_bytes);
        bool overcommits = !facts->snapshot || get_flag(facts->snapshot, "overcommits");
        offer = loan_watchdog_turn(&watchdog, paths_run_dir(), overcommits);
        decoys_keep(&decoys, offer.largest_bytes > 0 || offer.has_opportunistic_jobs);
        if (offer.overcommit.backed_bytes > 0)
            access_points_turn(&facts->overcommit.access_points, clock_uptime());
        bool collector_due = print_changes(facts, watch.tags_changed, offer);
        if (fflush(stdout) != 0)
            return;
        if (options->job_ads)
            job_ads_update(facts->current, facts->snapshot_file.st_mtim);
        if (options->nudge_program)
            nudge_turn(options->nudge_program, collector_due);
        if (!wait_for_change(&watch))
            return;
    }
    /* The gate may have closed, or a pause begun, since the last round. */
    facts_update(facts, false, offer, clock_uptime());
    printf("%s- update:false\n", machine_ad_last(facts, clock_wall() + RESTART_SECONDS).text);
}

void cron_run(const struct cron_options *options) {
    struct facts facts = {.input.on_stall = options->on_stall};
    if (options->follow)
        follow(&facts, options);
    else
        print_changes(&facts, true, NO_LOAN_OFFER);
    json_decref(facts.snapshot);
}
