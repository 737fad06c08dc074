#include "startd/facts.h"

#include "account/view.h"
#include "action/mode.h"
#include "action/pause.h"
#include "loan/elastic.h"
#include "store/heartbeat.h"
#include "store/paths.h"
#include "store/snapshot.h"

static const double SLOTS_PER_SECOND = 25, LEASE_SLACK_SECONDS = 2;

/* This outlasts a restart of collectd, and a startd that is late to read its cron job. */
static const double PATIENCE_SECONDS = 20, PATIENCE_STEP_SECONDS = 5;

/* The lender passes for alive for a moment after its end. */
static const double UNNOTICED_SECONDS = 3;

/* This runs every second, so a snapshot that has not changed is not parsed again. */
static bool load_snapshot(struct facts *facts) {
    struct stat file = {0};
    const struct stat *known = &facts->snapshot_file;
    if (stat(FORMAT("%s/" SNAPSHOT_FILE, paths_run_dir()), &file) == 0 && facts->snapshot &&
        file.st_ino == known->st_ino && file.st_mtim.tv_sec == known->st_mtim.tv_sec &&
        file.st_mtim.tv_nsec == known->st_mtim.tv_nsec)
        return false;
    json_decref(facts->snapshot);
    facts->snapshot =
        document_load_for_boot(paths_run_dir(), SNAPSHOT_FILE, node_boot_id("").text, false);
    facts->snapshot_file = file;
    facts->input.collectd_lives = true;
    return true;
}

/* A state directory that this user may not enter could hold a pause. */
static bool may_be_paused(void) {
    return pause_is_on(paths_run_dir(), paths_state_dir()) ||
           (access(paths_state_dir(), X_OK) < 0 && errno == EACCES);
}

/* Returns whether `current` has changed. */
static bool update_admission(struct facts *facts, double now) {
    bool loaded = load_snapshot(facts), was_current = facts->current;
    const json_t *snapshot = facts->snapshot;
    struct admission_input *input = &facts->input;
    /* Once that collectd has ended, its PID can only be another process's. */
    input->collectd_lives = input->collectd_lives && heartbeat_collectd_lives(snapshot);
    if (input->collectd_lives)
        input->collectd_seen_at = now;
    input->timing = heartbeat_timing(snapshot);
    input->actions_live =
        text_equal(get_text(snapshot, "actions"), ACTIONS_MODE_NAMES[ACTIONS_LIVE]);
    input->refuses_jobs = get_flag(snapshot, "refuses_jobs");
    input->paused = input->refuses_jobs && may_be_paused();
    input->gate = gate_read(paths_run_dir());
    facts->admission = admission_decide(input, now);
    facts->current = facts->admission.monitor == MONITOR_MEASURING ? snapshot : NULL;
    return loaded || was_current != (facts->current != NULL);
}

json_t *facts_load_tag(const json_t *snapshot, const char *kind, const struct identity *who) {
    return tag_load((struct tags){paths_run_dir(), get_text(snapshot, "boot_id")}, kind, who);
}

/* What jobs that have a loan and no limit use beyond their allocations. */
static double borrowed_bytes(const json_t *snapshot) {
    double borrowed = 0;
    JSON_EACH (slot, json_object_get(snapshot, "slots")) {
        double exceeded = get_number(slot, "exceeded_bytes");
        if (!(exceeded > 0) || !isnan(get_number(slot, "limit_bytes")))
            continue;
        struct identity who = get_identity(slot);
        json_auto_t *loan = facts_load_tag(snapshot, TAG_LOAN, &who);
        borrowed += loan ? exceeded : 0;
    }
    return borrowed;
}

/* The startd checks the time itself, so the rule holds even if this process is stopped too. Each
 * new time costs it a walk over its slots, so a large node gets fewer. Returns whether
 * the time is new. */
static bool follow_lender(struct facts *facts, struct loan_offer offer) {
    double slots = (double)json_array_size(json_object_get(facts->snapshot, "slots"));
    double period = ceil(fmax(slots, 1) / SLOTS_PER_SECOND), wall = floor(clock_wall());
    facts->largest_mib = floor(offer.largest_bytes / MIB);
    bool was_renewed = false;
    if (!(facts->largest_mib > 0 || offer.overcommit.guaranteed_bytes > 0) ||
        !offer.lender_is_alive)
        facts->lender_until = 0;
    else if ((was_renewed =
                  fabs(facts->lender_until - wall - LEASE_SLACK_SECONDS - period) >= period))
        facts->lender_until = wall + period + LEASE_SLACK_SECONDS;
    return was_renewed;
}

/* While this process lives it sees what the dead lender cannot, and puts off what is not needed. */
static void time_evictions(struct facts *facts, struct loan_offer offer) {
    struct overcommit_facts *out = &facts->overcommit;
    double lapses_at = out->lender_until + PATIENCE_SECONDS;
    double later =
        offer.lender_is_alive
            ? lapses_at
            : PATIENCE_SECONDS + ceil(clock_wall() / PATIENCE_STEP_SECONDS) * PATIENCE_STEP_SECONDS;
    if (offer.lender_is_alive || !out->ranked_at)
        out->ranked_at = fmax(floor(get_number(facts->snapshot, "time")) - UNNOTICED_SECONDS, 0);
    out->all_go_at = offer.exposure == EXPOSED_LARGE_JOB ? lapses_at
                     : offer.overcommit.large_bytes > 0  ? later
                                                         : INFINITY;
    out->unranked_go_at = offer.exposure == EXPOSED_NONE ? later : lapses_at;
}

/* What is free for opportunistic jobs never rests, so it is passed on only with the lender's time,
 * or when it has run out. That time stays in the ad, to tell which slots were cut before it. */
static void follow_overcommit(struct facts *facts, struct loan_offer offer, bool was_renewed) {
    struct overcommit_facts *out = &facts->overcommit;
    const char *mode = get_text(facts->snapshot, "overcommit");
    double earlier = out->offer.opportunistic_bytes;
    double paused_until = mode[0] ? pause_end(paths_run_dir(), paths_state_dir()) : 0;
    bool dry_run = text_equal(mode, OVERCOMMIT_IS_DRY_RUN);
    out->stands_aside = dry_run || paused_until > clock_wall();
    out->aside_until = dry_run ? INFINITY : paused_until;
    out->offer = offer.overcommit;
    if (!was_renewed && earlier >= 0 && out->offer.opportunistic_bytes > 0)
        out->offer.opportunistic_bytes = earlier;
    out->lender_is_alive = offer.lender_is_alive;
    if (out->offer.guaranteed_bytes > 0 && (facts->lender_until || !out->lender_until))
        out->lender_until = facts->lender_until ? facts->lender_until : floor(clock_wall());
    out->backing = offer.backing;
    out->exempt_owners = get_text(facts->snapshot, "exempt_owners");
    out->exempt_slots = get_text(facts->snapshot, "exempt_slots");
    time_evictions(facts, offer);
}

bool facts_update(struct facts *facts, bool tags_changed, struct loan_offer offer, double now) {
    bool might_refuse = facts->admission.may_refuse;
    bool jobs_changed = update_admission(facts, now) || tags_changed;
    if (jobs_changed)
        facts->borrowed_bytes = borrowed_bytes(facts->current);
    if (jobs_changed || might_refuse != facts->admission.may_refuse)
        facts->room = admission_room(&facts->admission, facts->current);
    facts->withheld_mib = elastic_withheld_mib(fmax(facts->borrowed_bytes, offer.withheld_bytes));
    facts->lent_mib = elastic_withheld_mib(facts->borrowed_bytes + offer.lent_bytes);
    follow_overcommit(facts, offer, follow_lender(facts, offer));
    return jobs_changed;
}

struct admission facts_admission_now(void) {
    struct facts facts = {.input.on_stall = {NAN, true}};
    update_admission(&facts, clock_uptime());
    json_decref(facts.snapshot);
    return facts.admission;
}
