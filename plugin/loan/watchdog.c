#include "loan/watchdog.h"

#include "loan/liveness.h"

/* The run directory may be made late, or anew. */
static void announce(struct loan_watchdog *guard, const char *run_dir) {
    struct stat dir;
    if (stat(run_dir, &dir) < 0 || dir.st_ino == guard->dir_inode)
        return;
    if (guard->dir_inode)
        close(guard->lock);
    guard->lock = watchdog_announce(run_dir);
    guard->dir_inode = guard->lock < 0 ? 0 : dir.st_ino;
}

/* If the book is lost, the guard goes on with what it has. */
static void load_book(struct loan_watchdog *guard, const char *run_dir) {
    struct stat file;
    const struct stat *known = &guard->book_file;
    if (stat(FORMAT("%s/" LOANS_FILE, run_dir), &file) < 0 ||
        (file.st_ino == known->st_ino && file.st_mtim.tv_sec == known->st_mtim.tv_sec &&
         file.st_mtim.tv_nsec == known->st_mtim.tv_nsec))
        return;
    if (!guard->review.host && host_open(&guard->host, "") < 0)
        return;
    guard->review.by = BY_WATCHDOG;
    guard->review.host = &guard->host;
    guard->review.run_dir = run_dir;
    json_t *book = document_load_for_boot(run_dir, LOANS_FILE, guard->host.boot_id, false);
    if (!book)
        return;
    json_decref(guard->book);
    guard->book = book;
    guard->review.lending.loans.count = 0;
    if (loan_table_read(book, &guard->review.lending.loans))
        guard->book_file = file;
}

double loan_watchdog_turn(struct loan_watchdog *guard, const char *run_dir) {
    announce(guard, run_dir);
    load_book(guard, run_dir);
    loans *all = &guard->review.lending.loans;
    double now = clock_uptime();
    /* After a pause of the whole machine, the lender gets a moment to beat again. */
    if (!all->count || lender_is_alive(run_dir)) {
        guard->review_at = INFINITY;
    } else if (now >= guard->review_at) {
        if (loans_review(&guard->review, false) == 0)
            VEC_KEEP(loan, all, loan->max_bytes > loan->own_bytes);
        guard->review_at = now + 0.9;
    } else {
        guard->review_at = fmin(guard->review_at, now + 0.9);
    }
    VEC_EACH (note, &guard->review.changes)
        log_line(LOG_NOTICE, "%s for %s, as collectd does not lend: %s", note->action,
                 identity_describe(&note->incident.who).text, note->incident.reason);
    VEC_FREE(&guard->review.changes);
    return loan_table_withheld(all, guard->book);
}
