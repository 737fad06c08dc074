#include "action/loan_review.h"

#include "action/elastic.h"
#include "action/pause.h"
#include "action/target.h"
#include "linux/cgroup_cap.h"
#include "linux/node.h"
#include "linux/proc.h"
#include "store/heartbeat.h"
#include "store/marks.h"
#include "store/snapshot.h"

#include <sys/file.h>

#define LOCK_FILE "loans.lock"

static const double BEAT_SECONDS = 3;
static const double STOP_SECONDS = 60;

/* In such steps, the startd's offer does not follow every ripple of the free memory. */
static const double OFFER_STEP_BYTES = 32 * MIB;

static int open_lock(const char *run_dir) {
    return file_open_regular(AT_FDCWD, FORMAT("%s/" LOCK_FILE, run_dir), O_RDWR | O_CREAT, 0600);
}

/* The file's time is the uptime, which never steps. */
void lender_beat(const char *run_dir) {
    AUTO_CLOSE int file = open_lock(run_dir);
    struct timespec now = clock_timespec(clock_uptime());
    futimens(file, (struct timespec[]){now, now});
}

bool lender_lives(const char *run_dir) {
    struct stat file;
    return stat(FORMAT("%s/" LOCK_FILE, run_dir), &file) == 0 &&
           fabs(clock_uptime() - (double)file.st_mtim.tv_sec - (double)file.st_mtim.tv_nsec / 1e9) <
               BEAT_SECONDS;
}

/* The guard cannot write in the directory, so it locks the byte of it that has its process id. */
int guard_announce(const char *run_dir) {
    int dir = open(run_dir, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (dir >= 0)
        fcntl(dir, F_OFD_SETLK,
              &(struct flock){.l_type = F_RDLCK, .l_start = getpid(), .l_len = 1});
    return dir;
}

/* Anybody can take such a lock, so it counts only if it names a child of root's startd. */
static bool find_guard(const struct review *review, gid_t *group) {
    int proc = review->host->proc;
    AUTO_CLOSE int dir = open(review->journal.run_dir, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    struct flock lock = {.l_type = F_WRLCK};
    struct proc_stat guard;
    struct proc_stat parent;
    struct proc_status status;
    struct stat owner;
    if (fcntl(dir, F_OFD_GETLK, &lock) < 0 || lock.l_type == F_UNLCK ||
        proc_read_stat_of(proc, (pid_t)lock.l_start, &guard) ||
        !text_equal(guard.name, "slotmem") || proc_read_stat_of(proc, guard.parent, &parent) ||
        !text_equal(parent.name, "condor_startd") ||
        proc_read_status_of(proc, guard.parent, &status) || status.uid != 0 ||
        fstatat(proc, FORMAT("%d", (pid_t)lock.l_start), &owner, 0) < 0)
        return false;
    *group = owner.st_gid;
    return true;
}

double loans_available(const struct review *review) {
    double node = node_read_available(review->host->proc);
    double capped = review->jobs_cgroup[0]
                        ? cgroup_read_cap(&review->host->cgroups, review->jobs_cgroup).room_bytes
                        : INFINITY;
    return isnan(node + capped) ? NAN : fmin(node, capped);
}

static struct marks marks_of(const struct review *review) {
    return (struct marks){review->journal.run_dir, review->host->boot_id};
}

static double granted_factor(const struct review *review) {
    json_auto_t *grant = mark_load(marks_of(review), MARK_GRANT, &(struct identity){0});
    bool granted = clock_uptime() < get_number(grant, "until_uptime") &&
                   !pause_is_on(review->journal.run_dir, review->journal.state_dir);
    return granted ? fmax(get_number(grant, "factor"), 1) : 1;
}

/* Gives each loan its job's name and size. Returns what the jobs that have no limit, or no cgroup
 * yet, may still take of their allocations. */
static double name_jobs(struct review *review, const json_t *snapshot) {
    VEC_EACH (loan, &review->lending.loans) {
        const char *slot = NULL;
        for (const char *at = loan->cgroup; (at = strstr(at, "_slot")) && strchr(at, '@'); at++)
            slot = at;
        TEXT_LABEL(loan->who.slot, slot ? FORMAT("%.*s", (int)strcspn(slot + 1, "@"), slot + 1)
                                        : strrchr(loan->cgroup, '/') + 1);
        loan->allocated_bytes = loan->own_bytes;
    }
    double pending = 0;
    JSON_EACH (slot, json_object_get(snapshot, "slots")) {
        struct identity who = get_identity(slot);
        double allocated = get_number(slot, "allocated_bytes");
        if (!proc_is_alive(review->host->proc, who.starter, who.starter_ticks))
            continue;
        struct loan *loan = VEC_FIND(known, &review->lending.loans,
                                     text_equal(known->cgroup, get_text(slot, "cgroup")) ||
                                         (text_equal(known->who.slot, who.slot) && who.name[0] &&
                                          strstr(known->cgroup, who.name)));
        if (!loan || isinf(loan->own_bytes))
            pending += fmax(allocated - fmax(get_number(slot, "used_bytes"), 0), 0);
        if (!loan)
            continue;
        loan->who = who;
        loan->peak_bytes = get_number(slot, "peak_bytes");
        loan->allocated_bytes = isnan(allocated) ? loan->own_bytes : allocated;
    }
    return pending;
}

/* A job is braked only if the guard could lift that brake. */
static void set_terms(struct review *review, double granted) {
    gid_t group = 0;
    bool v1 = review->host->cgroups.v1;
    bool guarded = review->lending.offer_shrinks = find_guard(review, &group);
    bool served = review->by == BY_LENDER || lender_lives(review->journal.run_dir);
    bool paused = pause_is_on(review->journal.run_dir, review->journal.state_dir);
    VEC_EACH (loan, &review->lending.loans) {
        json_auto_t *mark =
            loan->who.starter ? mark_load(marks_of(review), MARK_LOAN, &loan->who) : NULL;
        double asked = fmax(get_number(mark, "factor"), 1);
        double factor = fmax(asked, granted);
        if (factor == 1 || isinf(loan->own_bytes))
            continue;
        AUTO_CLOSE int cgroup = loan_open(loan, review->host);
        int error = guarded && served ? cgroup_share_limits(cgroup, v1, group) : -ESRCH;
        if (error == -EPERM)
            LOG_ONCE(&review->said_unshared, LOG_WARNING,
                     "without CAP_CHOWN, jobs cannot borrow at the moment of their need: copy the "
                     "systemd drop-in slotmem.conf anew");
        /* A memory.high that is not slotmem's stays as it is. */
        bool foreign = isfinite(loan->found.high_bytes) && loan->found.max_bytes == loan->own_bytes;
        loan->ceiling_bytes = floor(factor * loan->allocated_bytes / MIB) * MIB;
        loan->asked = asked > 1;
        loan->brakes = !error && !v1 && !foreign && granted >= asked;
        loan->holdable =
            guarded && !paused &&
            (!review->exempt || exemption_of(review->exempt, &loan->who) <= EXEMPT_MAYBE);
    }
}

static bool is_lent(const struct loan *loan) {
    return loan->level_bytes > loan->own_bytes;
}

/* Comes before the book is stored, so that the book never shows less than the kernel allows. */
static int take_back(const struct review *review, struct loan *loan, const struct loan *before) {
    bool v1 = review->host->cgroups.v1;
    bool thaws = before->frozen_at && !loan->frozen_at;
    bool lowers = loan->max_bytes < loan->found.max_bytes;
    bool was_braked = isfinite(before->high_bytes) && isfinite(loan->found.high_bytes);
    if (!lowers && !(was_braked && isinf(loan->high_bytes)) && !thaws)
        return 0;
    AUTO_CLOSE int cgroup = loan_open(loan, review->host);
    int error = cgroup < 0 ? cgroup : 0;
    if (!error && (was_braked || (lowers && loan->brakes)) && (lowers || !loan->brakes))
        error = cgroup_set_high(cgroup, loan->high_bytes);
    /* The job may have grown since it was read. */
    struct cgroup_limits now;
    if (!error && lowers && loan->end != LOAN_KILLED && !cgroup_read_limits(cgroup, v1, &now) &&
        now.held_bytes > loan->max_bytes)
        error = -EAGAIN;
    if (!error && lowers)
        error = cgroup_set_max(cgroup, v1, loan->max_bytes);
    if (thaws && cgroup >= 0)
        cgroup_set_frozen(cgroup, false);
    if (!error || error == -ENOENT || error == -ENODEV)
        return 0;
    loan->level_bytes = before->level_bytes;
    loan->max_bytes = before->max_bytes;
    return error;
}

/* The brake is set before the limit is first raised, or page cache would take the cushion. */
static int give(const struct review *review, const struct loan *loan, const struct loan *before) {
    bool brakes = loan->brakes && loan->high_bytes != loan->found.high_bytes;
    bool raises = loan->max_bytes > loan->found.max_bytes;
    bool freezes = loan->frozen_at && !before->frozen_at;
    if (!brakes && !raises && !freezes)
        return 0;
    AUTO_CLOSE int cgroup = loan_open(loan, review->host);
    int error = cgroup < 0 ? cgroup : 0;
    bool first = isinf(loan->found.high_bytes);
    if (!error && brakes && first)
        error = cgroup_set_high(cgroup, loan->high_bytes);
    if (!error && raises)
        error = cgroup_set_max(cgroup, review->host->cgroups.v1, loan->max_bytes);
    if (!error && brakes && !first)
        error = cgroup_set_high(cgroup, loan->high_bytes);
    if (!error && freezes)
        error = cgroup_set_frozen(cgroup, true);
    return error == -ENOENT || error == -ENODEV ? 0 : error;
}

static void values_of(const struct review *review, const struct loan *loan, double *values) {
    values_forget(values);
    values[SLOT_USED] = loan->found.held_bytes;
    values[SLOT_SWAP] = loan->found.swap_bytes;
    values[SLOT_PEAK] = fmax(loan->peak_bytes, loan->found.held_bytes);
    values[SLOT_ALLOCATED] = loan->allocated_bytes;
    values[SLOT_LENT] = fmax(loan->level_bytes - loan->allocated_bytes, 0);
    values[NODE_AVAILABLE] = review->node_available_bytes;
    values[NODE_HEADROOM] = review->node_available_bytes - review->lending.reserve_bytes;
}

/* The marks wait until a sample has seen the job, since they name its run. */
static void leave_marks(const struct review *review, const struct loan *loan) {
    bool stops = loan->end == LOAN_NO_ROOM || loan->end == LOAN_AT_CEILING;
    if (!loan->who.starter || !(stops || is_lent(loan)))
        return;
    json_auto_t *lent = mark_load(marks_of(review), MARK_LOAN, &loan->who);
    json_auto_t *stop = mark_load(marks_of(review), MARK_STOP, &loan->who);
    if (!lent && is_lent(loan)) {
        struct builder mark = builder_begin_for_boot(review->host->boot_id);
        mark_set(marks_of(review), MARK_LOAN, &loan->who, &mark);
    }
    double values[VALUE_COUNT];
    char reason[HOLD_REASON_SIZE];
    values_of(review, loan, values);
    if (stops && !stop &&
        elastic_hold_reason(values, loan->end == LOAN_NO_ROOM, reason, sizeof reason))
        mark_stop(marks_of(review), review->host->proc, &loan->who, reason, STOP_SECONDS);
}

static void report(struct review *review, const struct loan *loan, const struct loan *before) {
    static const char *const ENDS[] = {[LOAN_NO_ROOM] = "the node can lend it no more",
                                       [LOAN_AT_CEILING] = "the lending factor allows no more",
                                       [LOAN_KILLED] = "its limit is put back, and it dies of it"};
    struct action action = {.threshold = VALUE_COUNT};
    struct decision decision = {.outcome = OUTCOME_DONE};
    const char *why = "";
    if (loan->end != before->end) {
        TEXT_COPY(action.name, loan->end == LOAN_KILLED ? "recall" : "hold");
        why = ENDS[loan->end];
    } else if (loan->level_bytes != before->level_bytes) {
        TEXT_COPY(action.name, loan->level_bytes > before->level_bytes ? "lend" : "recall");
    } else if (loan->frozen_at && !before->frozen_at) {
        TEXT_COPY(action.name, "lend");
        decision = (struct decision){OUTCOME_PUT_OFF, .why = "it is frozen until there is room"};
    } else {
        return;
    }
    struct incident incident = {&action, .who = loan->who};
    values_of(review, loan, incident.evidence);
    TEXT_FORMAT(
        incident.reason, "it holds %s of %s, and may now use %s; %s is left to lend%s%s",
        show(loan->found.held_bytes, UNIT_BYTES).text, show(before->level_bytes, UNIT_BYTES).text,
        show(loan->level_bytes, UNIT_BYTES).text,
        show(at_least_zero(review->lending.room_bytes - review->lending.reserve_bytes), UNIT_BYTES)
            .text,
        why[0] ? ": " : "", why);
    if (review->by == BY_LENDER)
        decision_record(&review->journal, &incident, &decision);
    else if (review->by == BY_GUARD)
        log_line(LOG_NOTICE, "%s for %s, as collectd does not lend: %s", action.name,
                 identity_describe(&loan->who).text, incident.reason);
}

/* The lower of two readings holds whether the jobs grew or shrank while they were read. */
static bool read_node(struct review *review, const json_t *snapshot) {
    struct lending *lending = &review->lending;
    const json_t *node = json_object_get(snapshot, "node");
    if (snapshot)
        TEXT_COPY(review->jobs_cgroup, get_text(snapshot, "jobs_cgroup"));
    double earlier = loans_available(review);
    bool known = loan_book_survey(&lending->loans, review->host, snapshot);
    double later = loans_available(review);
    review->node_available_bytes = isnan(earlier + later) ? NAN : fmin(earlier, later);
    lending->now = clock_uptime();
    lending->available_bytes = review->node_available_bytes - name_jobs(review, snapshot);
    lending->reserve_bytes =
        get_number(node, "available_bytes") - get_number(node, "headroom_bytes");
    lending->unallocated_bytes = get_number(node, "unallocated_bytes");
    return known;
}

/* What the startd advertises, less what the jobs could have in all. */
static double unbacked(const struct review *review, const json_t *snapshot) {
    const json_t *node = json_object_get(snapshot, "node");
    double bytes = get_number(node, "allocated_bytes") + get_number(node, "unallocated_bytes") -
                   review->node_available_bytes + review->lending.reserve_bytes;
    VEC_EACH (loan, &review->lending.loans)
        bytes -= loan->found.held_bytes;
    return ceil(bytes / OFFER_STEP_BYTES) * OFFER_STEP_BYTES;
}

static int store(struct review *review, const json_t *snapshot, const json_t *old) {
    bool lent = VEC_FIND(loan, &review->lending.loans, is_lent(loan));
    double bytes = lent ? unbacked(review, snapshot) : 0;
    json_auto_t *book =
        loan_book_document(&review->lending.loans, review->host->boot_id,
                           isnan(bytes) ? get_number(old, "unbacked_bytes") : bytes);
    /* A new file tells the guard to forget what it has taken back. */
    if (json_equal(book, old) &&
        !VEC_FIND(loan, &review->lending.loans,
                  loan->max_bytes != loan->found.max_bytes ||
                      loan->brakes != (bool)isfinite(loan->found.high_bytes)))
        return 0;
    return document_save(review->journal.run_dir, LOANS_FILE, json_incref(book), 0644,
                         &review->save_failing);
}

static int carry_out(struct review *review, const json_t *snapshot, const json_t *book) {
    loans *all = &review->lending.loans;
    AUTO_FREE struct loan *before = calloc(all->count + 1, sizeof *before);
    if (!before)
        return -ENOMEM;
    for (size_t i = 0; i < all->count; i++)
        before[i] = all->at[i];
    loans_plan(&review->lending);
    int error = 0;
    for (size_t i = 0; i < all->count; i++) {
        int failed = take_back(review, &all->at[i], &before[i]);
        error = error ? error : failed;
    }
    /* What could not be taken back cannot be given to another. */
    for (size_t i = 0; error && i < all->count; i++) {
        all->at[i].level_bytes = fmin(all->at[i].level_bytes, before[i].level_bytes);
        all->at[i].max_bytes = fmin(all->at[i].max_bytes, before[i].max_bytes);
    }
    int unsaved = review->by == BY_GUARD ? 0 : store(review, snapshot, book);
    error = error ? error : unsaved;
    for (size_t i = 0; !error && review->by != BY_GUARD && i < all->count; i++)
        error = give(review, &all->at[i], &before[i]);
    for (size_t i = 0; !unsaved && i < all->count; i++) {
        if (review->by == BY_LENDER)
            leave_marks(review, &all->at[i]);
        report(review, &all->at[i], &before[i]);
    }
    return error;
}

/* The guard cannot store its changes, so it goes on from its own list. */
static json_t *open_book(struct review *review) {
    loans *all = &review->lending.loans;
    if (review->by == BY_GUARD)
        return NULL;
    all->count = 0;
    json_t *book =
        document_load_for_boot(review->journal.run_dir, LOANS_FILE, review->host->boot_id, false);
    loan_book_read(book, all);
    return book;
}

int loans_review(struct review *review, bool lends) {
    const char *run_dir = review->journal.run_dir;
    struct lending *lending = &review->lending;
    AUTO_CLOSE int lock = review->by == BY_GUARD ? -1 : open_lock(run_dir);
    if (review->by != BY_GUARD && (lock < 0 || flock(lock, LOCK_EX | LOCK_NB) < 0))
        return lock < 0 ? lock : -EAGAIN;
    json_auto_t *book = open_book(review);
    double granted = lends ? granted_factor(review) : 1;
    review->active = review->host->cgroups.found && (lending->loans.count || granted > 1 ||
                                                     marks_exist(marks_of(review), MARK_LOAN));
    review->unsettled = false;
    if (!review->active)
        return 0;
    json_auto_t *snapshot =
        document_load_for_boot(run_dir, SNAPSHOT_FILE, review->host->boot_id, false);
    review->unsettled = true;
    if (!read_node(review, snapshot))
        return -EIO;
    lending->all_or_nothing = review->by == BY_GUARD;
    lends &= heartbeat_freshness(snapshot) != SAMPLE_STALLED;
    lending->may_stop = lends && review->by == BY_LENDER;
    if (lends)
        set_terms(review, granted);
    int error = carry_out(review, snapshot, book);
    review->unsettled =
        error || !lends || !lending->loans.count ||
        VEC_FIND(loan, &lending->loans, is_lent(loan) || loan->end || !loan->brakes);
    return error;
}
