#include "loan/watchdog.h"

#include "condor/names.h"
#include "loan/liveness.h"
#include "loan/survey.h"

/* A lender that has hung may write once more before it dies, so the watchdog looks again. */
static const double FIRST_LOOKS = 3, LATER_LOOK_SECONDS = 30;

void loan_watchdog_note_slot(struct loan_watchdog *watchdog, const char *slot, char letter) {
    size_t number = dynamic_slot_number(slot);
    if (!number || number >= MAX_RANKED_SLOTS)
        return;
    for (size_t length = strlen(watchdog->backing); length < number; length++)
        watchdog->backing[length] = '-';
    watchdog->backing[number] = letter;
}

/* A letter outlasts its job's cgroup, since the startd decides on the claim only after that has
 * gone. While all jobs together fit, none needs to wait for the lender's word. */
static void note_backing(struct loan_watchdog *watchdog) {
    const struct loan_table *table = &watchdog->table;
    double slots = 0;
    VEC_EACH (loan, &table->loans)
        slots += isfinite(loan->own_bytes) ? loan->own_bytes : 0;
    VEC_EACH (loan, &table->loans) {
        bool backed = loan->backing == BACKING_GUARANTEED || slots <= table->offer.backed_bytes;
        if (isfinite(loan->own_bytes))
            loan_watchdog_note_slot(watchdog, loan->notes.slot,
                                    (char)(loan->gives_way ? 'o'
                                           : backed        ? 'g'
                                                           : '?'));
    }
}

/* If the stored table is lost, the watchdog goes on with its own copy. */
static void load_table(struct loan_watchdog *watchdog, const char *run_dir) {
    struct stat file;
    const struct stat *known = &watchdog->table_file;
    if (stat(FORMAT("%s/" LOANS_FILE, run_dir), &file) < 0 ||
        (file.st_ino == known->st_ino && file.st_mtim.tv_sec == known->st_mtim.tv_sec &&
         file.st_mtim.tv_nsec == known->st_mtim.tv_nsec))
        return;
    if (!watchdog->host.root && host_open(&watchdog->host, "") < 0) {
        watchdog->host.root = NULL;
        return;
    }
    struct loan_table table;
    if (!loan_table_load(run_dir, watchdog->host.boot_id, &table)) {
        VEC_FREE(&table.loans);
        return;
    }
    VEC_FREE(&watchdog->table.loans);
    watchdog->table = table;
    watchdog->table_file = file;
    watchdog->has_table = true;
    note_backing(watchdog);
}

static void lift(const struct loan *loan, const struct host *host) {
    AUTO_CLOSE int cgroup = loan_open(loan, host);
    double high;
    if (cgroup_high_is_delegated(cgroup) && !cgroup_read_bytes(cgroup, "memory.high", &high) &&
        !isnan(high) && !cgroup_set_high(cgroup, INFINITY))
        log_line(LOG_NOTICE, "removed memory.high from %s, as collectd does not lend",
                 loan->notes.slot);
}

/* The caller frees the list. It has the jobs that have started since the table was stored too. */
static loans list_jobs(const struct loan_watchdog *watchdog) {
    loans all = {0};
    VEC_EACH (loan, &watchdog->table.loans)
        VEC_ADD(&all, *loan);
    survey_list(&all, &watchdog->host, watchdog->table.jobs_cgroup);
    return all;
}

static void lift_all(const struct loan_watchdog *watchdog) {
    loans all = list_jobs(watchdog);
    VEC_EACH (loan, &all)
        lift(loan, &watchdog->host);
    VEC_FREE(&all);
}

static enum exposure find_exposure(const struct loan_watchdog *watchdog) {
    const struct overcommit_offer *offer = &watchdog->table.offer;
    loans all = list_jobs(watchdog);
    double slots = 0, largest_unranked = 0;
    VEC_EACH (loan, &all) {
        if (isinf(loan->own_bytes))
            survey_job(loan, &watchdog->host, clock_uptime());
        if (!loan->inode || isinf(loan->own_bytes) ||
            cgroup_is_empty(&watchdog->host.cgroups, loan->cgroup))
            continue;
        slots += loan->own_bytes;
        if (loan->backing == BACKING_UNKNOWN)
            largest_unranked = fmax(largest_unranked, loan->own_bytes);
    }
    VEC_FREE(&all);
    return slots <= offer->backed_bytes            ? EXPOSED_NONE
           : largest_unranked > offer->large_bytes ? EXPOSED_LARGE_JOB
                                                   : EXPOSED_UNRANKED;
}

static bool has_ended(const struct loan *loan, const struct host *host) {
    AUTO_CLOSE int cgroup = loan_open(loan, host);
    return cgroup == -ENOENT;
}

static struct loan_offer offer_of(const struct loan_watchdog *watchdog, bool lender_is_alive,
                                  bool overcommits) {
    const struct loan_table *table = &watchdog->table;
    struct loan_offer offer = {.lender_is_alive = lender_is_alive,
                               .has_opportunistic_jobs =
                                   VEC_FIND(loan, &table->loans, loan->gives_way),
                               .overcommit = overcommits ? table->offer : NO_OVERCOMMIT_OFFER,
                               .backing = watchdog->backing};
    if (!lender_is_alive && offer.overcommit.guaranteed_bytes > 0)
        offer.exposure = find_exposure(watchdog);
    VEC_EACH (loan, &table->loans)
        offer.lent_bytes += loan_is_out(loan) ? loan->level_bytes - loan->own_bytes : 0;
    if (offer.lent_bytes > 0 && table->largest_unscored_bytes > 0)
        offer.largest_bytes = table->largest_unscored_bytes;
    else if (offer.lent_bytes > 0)
        offer.withheld_bytes =
            fmax(offer.lent_bytes + (isnan(table->unbacked_bytes) ? 0 : table->unbacked_bytes), 0);
    return offer;
}

struct loan_offer loan_watchdog_turn(struct loan_watchdog *watchdog, const char *run_dir,
                                     bool overcommits) {
    load_table(watchdog, run_dir);
    if (!watchdog->has_table)
        return NO_LOAN_OFFER;
    if (watchdog->table.jobs_cgroup[0])
        watchdog_announce(run_dir);
    double now = clock_uptime();
    bool alive = lender_is_alive(run_dir);
    if (alive) {
        watchdog->lift_at = watchdog->lifts = 0;
    } else if (now >= watchdog->lift_at) {
        lift_all(watchdog);
        watchdog->lift_at = now + (++watchdog->lifts < FIRST_LOOKS ? 0.9 : LATER_LOOK_SECONDS);
    }
    if (!alive)
        VEC_KEEP(loan, &watchdog->table.loans, !has_ended(loan, &watchdog->host));
    return offer_of(watchdog, alive, overcommits);
}
