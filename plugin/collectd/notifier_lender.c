#include "collectd/notifier.h"
#include "loan/lender.h"

#include <pthread.h>
#include <sys/eventfd.h>

static struct host host;
static struct lender lender;
static pthread_t thread;
static atomic_bool lending;
static int stop_signal;

enum { MAX_NOTES = 4096 };

static pthread_mutex_t notes_lock = PTHREAD_MUTEX_INITIALIZER;
static loan_changes notes;
static unsigned dropped;

static void pass_notes_on(void) {
    pthread_mutex_lock(&notes_lock);
    VEC_EACH (note, &lender.review.changes)
        dropped += notes.count >= MAX_NOTES || !VEC_ADD(&notes, *note);
    pthread_mutex_unlock(&notes_lock);
    VEC_FREE(&lender.review.changes);
}

static void *lend(void *unused) {
    while (lending) {
        lender_work(&lender);
        pass_notes_on();
        lender_wait(&lender, stop_signal);
    }
    lender_close(&lender);
    pass_notes_on();
    return unused;
}

void notifier_record_loans(struct decision_journal *journal) {
    pthread_mutex_lock(&notes_lock);
    loan_changes taken = notes;
    notes = (loan_changes){0};
    journal->lost += dropped;
    dropped = 0;
    pthread_mutex_unlock(&notes_lock);
    VEC_EACH (note, &taken)
        loan_change_record(journal, *note);
    VEC_FREE(&taken);
}

void notifier_start_lender(const struct view_source *source, const struct exemptions *exempt) {
    int error = host_open(&host, "");
    if (!error && !host.cgroups.found) {
        close(host.proc);
        return;
    }
    lender.review =
        (struct review){BY_LENDER, &host, source->run_dir, source->state_dir, .exempt = exempt};
    error = error ? error : lender_open(&lender);
    stop_signal = eventfd(0, EFD_CLOEXEC);
    lending = !error && stop_signal >= 0;
    if (lending && plugin_thread_create(&thread, lend, NULL, "slotmem loans") == 0)
        return;
    lending = false;
    log_line(LOG_ERR, "cannot start its thread for loans, so only `grow` lends, job by job");
}

void notifier_stop_lender(void) {
    if (!atomic_exchange(&lending, false))
        return;
    eventfd_write(stop_signal, 1);
    pthread_join(thread, NULL);
    close(stop_signal);
    close(host.proc);
}
