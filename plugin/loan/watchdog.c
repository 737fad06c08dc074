#include "loan/watchdog.h"

#include "loan/liveness.h"

/* The run directory may be made late, or anew. */
static void announce(struct loan_watchdog *watchdog, const char *run_dir) {
    struct stat dir;
    if (stat(run_dir, &dir) < 0 || dir.st_ino == watchdog->dir_inode)
        return;
    if (watchdog->dir_inode)
        close(watchdog->lock);
    watchdog->lock = watchdog_announce(run_dir);
    watchdog->dir_inode = watchdog->lock < 0 ? 0 : dir.st_ino;
}

/* If the stored table is lost, the watchdog goes on with its own copy. */
static void load_table(struct loan_watchdog *watchdog, const char *run_dir) {
    struct stat file;
    const struct stat *known = &watchdog->table_file;
    if (stat(FORMAT("%s/" LOANS_FILE, run_dir), &file) < 0 ||
        (file.st_ino == known->st_ino && file.st_mtim.tv_sec == known->st_mtim.tv_sec &&
         file.st_mtim.tv_nsec == known->st_mtim.tv_nsec))
        return;
    if (!watchdog->review.host && host_open(&watchdog->host, "") < 0)
        return;
    watchdog->review.by = BY_WATCHDOG;
    watchdog->review.host = &watchdog->host;
    watchdog->review.run_dir = run_dir;
    json_t *table = document_load_for_boot(run_dir, LOANS_FILE, watchdog->host.boot_id, false);
    if (!table)
        return;
    json_decref(watchdog->table);
    watchdog->table = table;
    watchdog->review.lending.loans.count = 0;
    if (loan_table_read(table, &watchdog->review.lending.loans))
        watchdog->table_file = file;
}

double loan_watchdog_turn(struct loan_watchdog *watchdog, const char *run_dir) {
    announce(watchdog, run_dir);
    load_table(watchdog, run_dir);
    loans *all = &watchdog->review.lending.loans;
    double now = clock_uptime();
    /* After the whole machine was suspended, the lender gets a moment to show that it is alive. */
    if (!all->count || lender_is_alive(run_dir)) {
        watchdog->review_at = INFINITY;
    } else if (now >= watchdog->review_at) {
        if (loans_review(&watchdog->review, false) == 0)
            VEC_KEEP(loan, all, loan->max_bytes > loan->own_bytes);
        watchdog->review_at = now + 0.9;
    } else {
        watchdog->review_at = fmin(watchdog->review_at, now + 0.9);
    }
    VEC_EACH (change, &watchdog->review.changes)
        log_line(LOG_NOTICE, "%s for %s, as collectd does not lend: %s", change->action,
                 identity_describe(&change->incident.who).text, change->incident.reason);
    VEC_FREE(&watchdog->review.changes);
    return loan_table_withheld(all, watchdog->table);
}
