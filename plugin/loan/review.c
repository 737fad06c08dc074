#include "loan/review.h"

#include "action/pause.h"
#include "condor/names.h"
#include "linux/proc.h"
#include "loan/elastic.h"
#include "loan/liveness.h"
#include "store/heartbeat.h"
#include "store/snapshot.h"
#include "store/tags.h"

#include <sys/file.h>

static const double STOP_SECONDS = 60;

/* In such steps, the startd's offer does not follow every ripple of the free memory. */
static const double OFFER_STEP_BYTES = 32 * MIB;

static struct tags tags_of(const struct review *review) {
    return (struct tags){review->run_dir, review->host->boot_id};
}

static double granted_factor(const struct review *review) {
    json_auto_t *grant = tag_load(tags_of(review), TAG_GRANT, &(struct identity){0});
    bool granted = clock_uptime() < get_number(grant, "until_uptime");
    return granted ? fmax(get_number(grant, "factor"), 1) : 1;
}

/* A job that no sample has seen in its cgroup is found by its slot's name. The cgroup above a
 * slot's sessions has that name too, and outlives its jobs. */
static struct loan *loan_of(struct review *review, const struct identity *who, const char *cgroup) {
    loans *all = &review->lending.loans;
    struct loan *exact = VEC_FIND(loan, all, text_equal(loan->cgroup, cgroup));
    if (exact || !who->name[0])
        return exact;
    return VEC_FIND(loan, all,
                    text_equal(loan->who.slot, who->slot) && strstr(loan->cgroup, who->name) &&
                        (review->host->cgroups.v1 || !cgroup_is_above_sessions(loan->cgroup)));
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
        struct loan *loan = loan_of(review, &who, get_text(slot, "cgroup"));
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

/* Sets how much each job may borrow, and how. A job gets memory.high only if the watchdog could
 * remove it again, since it would otherwise stay throttled for good once collectd died. */
static void set_terms(struct review *review, const json_t *snapshot, double granted) {
    gid_t group = 0;
    pid_t startd = (pid_t)(get_count(snapshot, "startd_pid") & INT32_MAX);
    bool v1 = review->host->cgroups.v1;
    bool has_watchdog = review->lending.offer_shrinks =
        watchdog_find(review->run_dir, review->host->proc, startd, &group);
    bool served = review->by == BY_LENDER || lender_is_alive(review->run_dir);
    VEC_EACH (loan, &review->lending.loans) {
        json_auto_t *tag =
            loan->who.starter ? tag_load(tags_of(review), TAG_LOAN, &loan->who) : NULL;
        double asked = fmax(get_number(tag, "factor"), 1);
        double factor = fmax(asked, granted);
        if (factor == 1 || isinf(loan->own_bytes))
            continue;
        AUTO_CLOSE int cgroup = loan_open(loan, review->host);
        int error = has_watchdog && served ? cgroup_delegate_limits(cgroup, v1, group) : -ESRCH;
        if (error == -EPERM)
            LOG_ONCE(&review->said_no_chown, LOG_WARNING,
                     "without CAP_CHOWN, jobs cannot borrow at the moment of their need: copy the "
                     "systemd drop-in slotmem.conf anew");
        /* A memory.high that is not slotmem's stays as it is. */
        bool foreign = isfinite(loan->found.high_bytes) && loan->found.max_bytes == loan->own_bytes;
        loan->ceiling_bytes = floor(factor * loan->allocated_bytes / MIB) * MIB;
        loan->asked = asked > 1;
        loan->uses_high = !error && !v1 && !foreign && granted >= asked;
        loan->holdable = has_watchdog && (!review->exempt ||
                                          exemption_of(review->exempt, &loan->who) <= EXEMPT_MAYBE);
    }
}

static bool is_lent(const struct loan *loan) {
    return loan->level_bytes > loan->own_bytes;
}

/* Lowers limits. It runs before the table is stored, and give() runs after, so that the stored
 * table never shows less than the kernel allows. */
static int take_back(const struct review *review, struct loan *loan, const struct loan *before) {
    bool v1 = review->host->cgroups.v1;
    bool thaws = before->frozen_at && !loan->frozen_at;
    bool lowers = loan->max_bytes < loan->found.max_bytes;
    bool had_high = isfinite(before->high_bytes) && isfinite(loan->found.high_bytes);
    if (!lowers && !(had_high && isinf(loan->high_bytes)) && !thaws)
        return 0;
    AUTO_CLOSE int cgroup = loan_open(loan, review->host);
    int error = cgroup < 0 ? cgroup : 0;
    if (!error && (had_high || (lowers && loan->uses_high)) && (lowers || !loan->uses_high))
        error = cgroup_set_high(cgroup, loan->high_bytes);
    /* The job may have grown since it was read. */
    struct cgroup_limits now;
    if (!error && lowers && loan->end != LOAN_KILLED && !cgroup_read_limits(cgroup, v1, &now) &&
        now.held_bytes > loan->max_bytes)
        error = -EAGAIN;
    if (!error && lowers)
        error = cgroup_set_max(cgroup, v1, loan->max_bytes);
    int still_frozen = thaws && cgroup >= 0 ? cgroup_set_frozen(cgroup, false) : 0;
    error = error ? error : still_frozen;
    if (!error || error == -ENOENT || error == -ENODEV)
        return 0;
    /* The table must go on showing memory.high or a freeze, or nobody would try again to undo it.
     */
    loan->level_bytes = before->level_bytes;
    loan->max_bytes = before->max_bytes;
    loan->high_bytes = isinf(loan->high_bytes) ? before->high_bytes : loan->high_bytes;
    loan->frozen_at = thaws ? before->frozen_at : loan->frozen_at;
    return error;
}

/* memory.high is set before memory.max is first raised, or page cache would fill the margin. */
static int give(const struct review *review, const struct loan *loan, const struct loan *before) {
    bool sets_high = loan->uses_high && loan->high_bytes != loan->found.high_bytes;
    bool raises = loan->max_bytes > loan->found.max_bytes;
    bool freezes = loan->frozen_at && !before->frozen_at;
    if (!sets_high && !raises && !freezes)
        return 0;
    AUTO_CLOSE int cgroup = loan_open(loan, review->host);
    int error = cgroup < 0 ? cgroup : 0;
    bool first = isinf(loan->found.high_bytes);
    if (!error && sets_high && first)
        error = cgroup_set_high(cgroup, loan->high_bytes);
    if (!error && raises)
        error = cgroup_set_max(cgroup, review->host->cgroups.v1, loan->max_bytes);
    if (!error && sets_high && !first)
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

/* A tag names a job's run, so it waits until a sample has seen the job. */
static void set_tags(const struct review *review, const struct loan *loan) {
    bool stops = loan->end == LOAN_NO_ROOM || loan->end == LOAN_AT_CEILING;
    if (!loan->who.starter || !(stops || is_lent(loan)))
        return;
    json_auto_t *lent = tag_load(tags_of(review), TAG_LOAN, &loan->who);
    json_auto_t *stop = tag_load(tags_of(review), TAG_STOP, &loan->who);
    if (!lent && is_lent(loan)) {
        struct builder tag = builder_begin_for_boot(review->host->boot_id);
        tag_set(tags_of(review), TAG_LOAN, &loan->who, &tag);
    }
    double values[VALUE_COUNT];
    char reason[HOLD_REASON_SIZE];
    values_of(review, loan, values);
    if (stops && !stop &&
        elastic_hold_reason(values, loan->end == LOAN_NO_ROOM, reason, sizeof reason))
        tag_stop(tags_of(review), review->host->proc, &loan->who, reason, STOP_SECONDS);
}

static void add_change(struct review *review, const struct loan *loan, const struct loan *before) {
    double values[VALUE_COUNT];
    values_of(review, loan, values);
    loan_change_add(&review->changes, &review->lending, loan, before, values);
}

/* The lower of two readings holds whether the jobs grew or shrank while they were read. */
static bool read_node(struct review *review, const json_t *snapshot) {
    struct lending *lending = &review->lending;
    const json_t *node = json_object_get(snapshot, "node");
    if (snapshot)
        TEXT_COPY(review->jobs_cgroup, get_text(snapshot, "jobs_cgroup"));
    double earlier = host_read_available(review->host, review->jobs_cgroup);
    bool known = loan_table_survey(&lending->loans, review->host, snapshot);
    double later = host_read_available(review->host, review->jobs_cgroup);
    review->node_available_bytes = isnan(earlier + later) ? NAN : fmin(earlier, later);
    lending->uncertain_bytes = fabs(later - earlier);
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
    json_auto_t *table =
        loan_table_document(&review->lending.loans, review->host->boot_id,
                            isnan(bytes) ? get_number(old, "unbacked_bytes") : bytes);
    /* A limit that is about to change needs a new file even if the table is the same, since that
     * makes the watchdog forget what it has taken back. */
    if (json_equal(table, old) &&
        !VEC_FIND(loan, &review->lending.loans,
                  loan->max_bytes != loan->found.max_bytes ||
                      loan->uses_high != (bool)isfinite(loan->found.high_bytes)))
        return 0;
    return document_save(review->run_dir, LOANS_FILE, json_incref(table), 0644,
                         &review->save_failing);
}

static int carry_out(struct review *review, const json_t *snapshot, const json_t *table) {
    loans *all = &review->lending.loans;
    struct loan *before = calloc(all->count + 1, sizeof *before);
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
    int unsaved = review->by == BY_WATCHDOG ? 0 : store(review, snapshot, table);
    error = error ? error : unsaved;
    for (size_t i = 0; !error && review->by != BY_WATCHDOG && i < all->count; i++)
        error = give(review, &all->at[i], &before[i]);
    for (size_t i = 0; !unsaved && i < all->count; i++) {
        if (review->by == BY_LENDER)
            set_tags(review, &all->at[i]);
        add_change(review, &all->at[i], &before[i]);
    }
    free(before);
    return error;
}

/* The watchdog cannot store its changes, so it goes on from its own list. */
static json_t *open_table(struct review *review) {
    loans *all = &review->lending.loans;
    if (review->by == BY_WATCHDOG)
        return NULL;
    all->count = 0;
    json_t *table =
        document_load_for_boot(review->run_dir, LOANS_FILE, review->host->boot_id, false);
    loan_table_read(table, all);
    return table;
}

int loans_review(struct review *review, bool lends) {
    const char *run_dir = review->run_dir;
    struct lending *lending = &review->lending;
    AUTO_CLOSE int lock = review->by == BY_WATCHDOG ? -1 : loans_open_lock(run_dir);
    if (review->by != BY_WATCHDOG && (lock < 0 || flock(lock, LOCK_EX | LOCK_NB) < 0))
        return lock < 0 ? lock : -EAGAIN;
    json_auto_t *table = open_table(review);
    lends = lends && !pause_is_on(run_dir, review->state_dir);
    double granted = lends ? granted_factor(review) : 1;
    review->active = review->host->cgroups.found &&
                     (lending->loans.count || granted > 1 || tags_exist(tags_of(review), TAG_LOAN));
    review->unsettled = false;
    if (!review->active)
        return 0;
    json_auto_t *snapshot =
        document_load_for_boot(run_dir, SNAPSHOT_FILE, review->host->boot_id, false);
    review->unsettled = true;
    if (!read_node(review, snapshot))
        return -EIO;
    lending->all_or_nothing = review->by == BY_WATCHDOG;
    lends &= heartbeat_freshness(snapshot) != SAMPLE_STALLED;
    lending->may_stop = lends && review->by == BY_LENDER;
    if (lends)
        set_terms(review, snapshot, granted);
    int error = carry_out(review, snapshot, table);
    review->unsettled =
        error || !lends || !lending->loans.count ||
        VEC_FIND(loan, &lending->loans, is_lent(loan) || loan->end || !loan->uses_high);
    return error;
}
