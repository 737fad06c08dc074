/* All that is learned comes from the queue and the history, and is kept in the jobs' own ads. So a
 * restart loses nothing. 50-slotmem-schedd.conf turns SlotmemLearned into a job's request. */
#include "cli/cli.h"
#include "cli/learn.h"

enum { HISTORY_JOBS = 100000, MAX_IDS = 5000, ID_SIZE = sizeof " 2147483647.2147483647" };

static const char JOURNAL[] = "slotmem-learn.jsonl";

/* Between passes, these are the history's jobs. */
static struct siblings set;

static struct {
    struct stat file;
    char newest_job[ID_SIZE];
    double loaded;
} history;

void learn_record(struct learning *learning, const struct sibling *job, const char *outcome) {
    static bool failing;
    if (!learning->log_dir[0]) {
        puts(job ? FORMAT("%u.%u and its siblings: %s", job->cluster, job->proc, outcome)
                 : outcome);
        return;
    }
    struct builder entry = builder_begin_document();
    put_number(&entry, "time", floor(clock_wall()));
    if (job) {
        put_text(&entry, "owner", job->owner);
        put_text(&entry, "job", FORMAT("%u.%u", job->cluster, job->proc));
    }
    put_text(&entry, "outcome", outcome);
    journal_append(learning->log_dir, JOURNAL, builder_end(&entry), false, &failing);
}

static void note_failure(struct learning *learning) {
    TEXT_COPY(learning->problem, learning->condor.problem);
}

static bool add_queued(const struct job_ad *job, void *context) {
    struct learning *learning = context;
    learning->queued_jobs++;
    learning->changed_jobs += job->learned_bytes > 0 && !(job->ended > 0);
    return siblings_add(job, &set);
}

static bool add_ended(const struct job_ad *job, void *newest) {
    if (!*(char *)newest)
        text_format(newest, ID_SIZE, "%.0f.%.0f", job->cluster, job->proc);
    return !(job->ended > 0) || !job_ad_takes_slot(job) || siblings_add(job, &set);
}

/* A schedd may keep no history. Its held and running jobs still teach something. */
static bool read_history(struct learning *learning) {
    struct stat file;
    if (stat(learning->history_file, &file) < 0 ||
        (file.st_ino == history.file.st_ino && file.st_size == history.file.st_size))
        return true;
    char newest[ID_SIZE] = "";
    const char *since = history.newest_job[0] ? history.newest_job : "ClusterId < 0";
    if (!job_ads_query(
            &learning->condor,
            CONDOR_WORDS("condor_history", "-match", FORMAT("%d", HISTORY_JOBS), "-since", since),
            add_ended, newest))
        return false;
    history.file = file;
    if (newest[0])
        TEXT_COPY(history.newest_job, newest);
    return true;
}

static bool is_queued(const struct sibling *job) {
    return !job->ended && job->status != STATUS_REMOVED && job->status != STATUS_COMPLETED;
}

/* Jobs that have not ended come last. */
static int compare_ends(const void *a, const void *b) {
    const struct sibling *first = a;
    const struct sibling *second = b;
    int order = ORDER(first->ended - 1, second->ended - 1);
    order = order ? order : ORDER(first->cluster, second->cluster);
    return order ? order : ORDER(first->proc, second->proc);
}

/* One group's change. */
struct edit {
    struct sibling_group group;
    double first_mib, size_mib;
    /* Jobs that are yet to be materialized get their attributes from the cluster's ad. HTCondor
     * edits that only together with all the cluster's jobs, the running ones too. */
    bool whole_cluster;
};

static bool is_adjustable(const struct sibling *job, const struct edit *edit) {
    bool waits = job->status == STATUS_IDLE || job->status == STATUS_HELD;
    return is_queued(job) && job->learnable && !job->exempt && (waits || edit->whole_cluster);
}

static bool ran_lowered(const struct sibling *job) {
    return is_queued(job) && job->has_run && job->learned_mib < job->requested_mib;
}

/* A job that ran lowered keeps its mark, which earns it a retry and no longer lowers it. */
static bool is_stale(const struct sibling *job, const struct edit *edit) {
    double size = isnan(job->learned_mib) ? edit->first_mib : job->learned_mib;
    bool lowers = edit->size_mib < edit->first_mib;
    return is_adjustable(job, edit) && size != edit->size_mib &&
           (edit->whole_cluster || !(job->has_run && (lowers || ran_lowered(job))));
}

/* This is is_stale() for the schedd, which applies it to the jobs as they are at that moment. */
static struct formatted constraint_of(const struct edit *edit) {
    return text_formatted(
        "ClusterId == %u && (JobStatus == 1 || JobStatus == 5) && isBoolean(SlotmemMayLower) && "
        "unparse(SlotmemFirstRequest) == \"%.0f\" && SlotmemLearnedRequest != %.0f && "
        "(isUndefined(SlotmemLearn) || SlotmemLearn =?= true) && "
        "(NumShadowStarts > 0 && %s) =!= true",
        edit->group.at->cluster, edit->first_mib, edit->size_mib,
        edit->size_mib < edit->first_mib ? "true" : "SlotmemLowered");
}

static char *edit_by_ids(struct condor *condor, const struct edit *edit, const char *value) {
    static char ids[MAX_IDS * ID_SIZE];
    size_t length = 0;
    VEC_EACH (job, &edit->group)
        if (length + ID_SIZE < sizeof ids && is_stale(job, edit))
            length += (size_t)snprintf(ids + length, ID_SIZE, " %u.%u", job->cluster, job->proc);
    return CONDOR_RUN(condor, "condor_qedit", "-jobids", ids + 1, "SlotmemLearned", value);
}

static char *edit_whole_cluster(struct condor *condor, const struct edit *edit, const char *value) {
    unsigned cluster = edit->group.at->cluster;
    /* The edit takes the mark off jobs that ran lowered, and they must still get their retry. */
    if (edit->size_mib >= edit->first_mib && VEC_FIND(job, &edit->group, ran_lowered(job))) {
        AUTO_FREE char *kept =
            CONDOR_RUN(condor, "condor_qedit", "-constraint",
                       FORMAT("ClusterId == %u && SlotmemLowered && NumShadowStarts > 0", cluster),
                       "SlotmemLowered", "true");
        if (!kept)
            return NULL;
    }
    return CONDOR_RUN(condor, "condor_qedit", FORMAT("%u", cluster), "SlotmemLearned", value);
}

static bool apply(struct condor *condor, const struct edit *edit, const char *change) {
    struct formatted value =
        text_formatted(edit->size_mib == edit->first_mib ? "undefined" : "\"%s\"", change);
    AUTO_FREE char *answer = NULL;
    if (edit->whole_cluster)
        answer = edit_whole_cluster(condor, edit, value.text);
    else if (edit->group.at->alone)
        answer = edit_by_ids(condor, edit, value.text);
    else
        answer = CONDOR_RUN(condor, "condor_qedit", "-constraint", constraint_of(edit).text,
                            "SlotmemLearned", value.text);
    return answer;
}

/* The schedd's config reads the third, fifth and eighth words. */
static struct formatted describe(const struct edit *edit, const struct lesson *lesson) {
    if (edit->size_mib == edit->first_mib)
        return text_formatted("restored to %.0f MiB", edit->first_mib);
    bool raised = edit->size_mib > edit->first_mib;
    return text_formatted(
        "%s from %.0f to %.0f MiB at %.0f, since %s", raised ? "raised" : "lowered",
        edit->first_mib, edit->size_mib, floor(clock_wall()),
        raised ? FORMAT("%u of %u siblings needed more", lesson->short_siblings, lesson->siblings)
               : FORMAT("%u siblings peaked at %.0f MiB", lesson->siblings, lesson->peak_mib));
}

static struct lesson lesson_of(const struct edit *edit, enum learn_mode mode) {
    struct learner learner = {.requested_mib = edit->first_mib};
    double now = clock_wall();
    VEC_SORT(&edit->group, compare_ends);
    VEC_EACH (job, &edit->group) {
        learner_add(&learner, job, job->ended ? job->ended : now);
        if (mode == LEARN_BOTH && is_adjustable(job, edit) && !job->may_lower)
            mode = LEARN_UP;
    }
    return learner_lesson(&learner, mode, now);
}

/* Groups of one cluster lie side by side. */
static bool has_cluster_to_itself(struct sibling_group group) {
    const struct sibling *after = group.at + group.count;
    return (group.at == set.jobs.at || group.at[-1].cluster_key != group.at->cluster_key) &&
           (after == set.jobs.at + set.jobs.count || after->cluster_key != group.at->cluster_key);
}

static void teach(struct learning *learning, struct sibling_group group) {
    struct edit edit = {group, .first_mib = group.at->requested_mib};
    edit.whole_cluster = group.at->late && !group.at->alone && has_cluster_to_itself(group);
    if (!(edit.first_mib > 0) || !VEC_FIND(job, &group, is_adjustable(job, &edit)))
        return;
    struct lesson lesson = lesson_of(&edit, learning->mode);
    edit.size_mib = lesson.request_mib;
    if (edit.size_mib > edit.first_mib) {
        edit.size_mib = learn_cap_mib(learning, edit.first_mib, edit.size_mib);
        if (isnan(edit.size_mib)) {
            note_failure(learning);
            return;
        }
        if (edit.size_mib <= learner_slot_mib(edit.first_mib))
            edit.size_mib = edit.first_mib;
    }
    const struct sibling *stale = VEC_FIND(job, &group, is_stale(job, &edit));
    if (!stale)
        return;
    struct formatted change = describe(&edit, &lesson);
    if (apply(&learning->condor, &edit, change.text))
        learn_record(learning, stale, change.text);
    else
        note_failure(learning);
}

void learn_pass(struct learning *learning) {
    char last_problem[PROBLEM_SIZE];
    TEXT_COPY(last_problem, learning->problem);
    learning->problem[0] = '\0';
    learning->queued_jobs = learning->changed_jobs = 0;
    if (set.jobs.count > 2 * (size_t)HISTORY_JOBS ||
        clock_uptime() > history.loaded + LEARNER_MAX_AGE_SECONDS) {
        siblings_free(&set);
        memset(&history, 0, sizeof history);
        history.loaded = clock_uptime();
    }
    /* The queue comes first, so a job that leaves it in between is seen twice and not missed. */
    bool on = learning->mode != LEARN_OFF;
    const char *wanted = on ? "isBoolean(SlotmemMayLower)" : "isString(SlotmemLearned)";
    if (job_ads_query(&learning->condor,
                      CONDOR_WORDS("condor_q", "-allusers", "-constraint", wanted), add_queued,
                      learning) &&
        (!on || read_history(learning))) {
        siblings_sort(&set);
        SIBLINGS_EACH (group, &set)
            teach(learning, group);
    } else {
        note_failure(learning);
    }
    VEC_KEEP(job, &set.jobs, job->ended);
    learning->ended_jobs = set.jobs.count;
    if (learning->problem[0] && !text_equal(learning->problem, last_problem))
        learn_record(learning, NULL, FORMAT("could not learn: %s", learning->problem));
}
