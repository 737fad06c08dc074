#include "cli/report_rows.h"

#include "condor/schedd_jobs.h"
#include "store/snapshot.h"

#include <pwd.h>

static bool out_of_memory(void) {
    log_line(LOG_ERR, "out of memory");
    return false;
}

static int compare_submissions(const void *a, const void *b) {
    const struct sibling *first = a;
    const struct sibling *second = b;
    return ORDER(first->submission_key, second->submission_key)
               ?: ORDER(first->cluster, second->cluster);
}

static bool add_rows(struct report *report, struct sibling_group group) {
    VEC_SORT(&group, compare_submissions);
    struct sibling_group *row = NULL;
    VEC_EACH (job, &group) {
        if (row && row->at->submission_key == job->submission_key)
            row->count++;
        else if (!(row = VEC_ADD(&report->rows, (struct sibling_group){job, 1})))
            return false;
    }
    return true;
}

static int compare_rows(const void *a, const void *b) {
    const struct sibling *first = ((const struct sibling_group *)a)->at;
    const struct sibling *second = ((const struct sibling_group *)b)->at;
    return strcmp(first->owner, second->owner) ?: ORDER(first->cluster, second->cluster)
               ?: ORDER(first->proc, second->proc) ?: ORDER(first, second);
}

static void finish(struct report *report) {
    VEC_SORT(&report->rows, compare_rows);
    VEC_EACH (job, &report->set.jobs)
        report->left_out.jobs[LEFT_OUT_NO_PEAK] += isnan(sibling_outcome(job).peak_bytes);
}

struct node_reading {
    struct report *report;
    const struct filter *filter;
    bool failed;
};

static struct shown name_of_key(uint64_t key) {
    struct shown name;
    TEXT_FORMAT(name.text, "/%llx", (unsigned long long)key);
    return name;
}

/* Returns the report's own copy of the text, or NULL if memory has run out. */
static const char *keep_label(struct report *report, const char *key, const char *text) {
    if (!json_object_get(report->labels, key))
        json_object_set_new(report->labels, key, json_string(text));
    return json_string_value(json_object_get(report->labels, key));
}

static void add_entry(const json_t *entry, void *context) {
    struct node_reading *in = context;
    if (!filter_keeps_entry(in->filter, entry))
        return;
    struct sibling run = advice_run_on_node(
        &(struct ended_job){.requested_bytes = get_number(entry, "requested_bytes"),
                            .allocated_bytes = get_number(entry, "allocated_bytes"),
                            .peak_bytes = get_number(entry, "peak_bytes"),
                            .peak_upper_bytes = get_number(entry, "peak_upper_bytes"),
                            .run_seconds = get_number(entry, "run_seconds"),
                            .oom_killed = get_flag(entry, "oom_killed"),
                            .starved = get_flag(entry, "starved")},
        get_text(entry, "ended"), get_flag(entry, "stopped"));
    struct identity who = get_identity(entry);
    char *schedd = who.global_job_id;
    schedd[strcspn(schedd, "#")] = '\0';
    run.cluster = (uint32_t)strtoul(who.job_id, NULL, 10);
    /* Each schedd numbers its own clusters. */
    struct formatted cluster = text_formatted("%s %s %u", who.owner, schedd, run.cluster);
    run.submission_key = text_hash(cluster.text, strlen(cluster.text));
    run.owner = keep_label(in->report, who.owner, who.owner);
    run.program = "";
    in->failed |= !run.owner ||
                  !keep_label(in->report, name_of_key(run.submission_key).text, schedd) ||
                  !VEC_ADD(&in->report->set.jobs, run);
}

bool report_read_node(struct report *report, const struct filter *filter) {
    struct node_reading in = {report, filter, false};
    report->of_node = true;
    report->labels = json_object();
    int damaged = journal_read(paths_state_dir(), JOBS_JOURNAL, add_entry, &in);
    if (damaged < 0) {
        log_line(LOG_ERR, "cannot read %s/%s: %s", paths_state_dir(), JOBS_JOURNAL,
                 file_problem(damaged));
        return false;
    }
    report->left_out.jobs[LEFT_OUT_DAMAGED] = damaged;
    if (in.failed ||
        !add_rows(report, (struct sibling_group){report->set.jobs.at, report->set.jobs.count}))
        return out_of_memory();
    VEC_EACH (row, &report->rows)
        advice_find_shortfalls(*row);
    finish(report);
    return true;
}

const char *report_schedd_of(const struct report *report, struct sibling_group row) {
    return report->of_node ? get_text(report->labels, name_of_key(row.at->submission_key).text)
                           : "";
}

/* In place of a cause, for a job that is not left out. */
static const enum left_out_cause KEPT = LEFT_OUT_CAUSES;

struct sub_dag {
    double cluster, parent;
};

struct dag_node {
    double dag;
    enum left_out_cause cause;
};

struct shortfall {
    uint64_t step_key;
    float requested_mib;
};

struct schedd_reading {
    struct report *report;
    const struct report_query *query;
    char batch[BATCH_NAME_SIZE];
    /* A sub-DAG's record follows those of its nodes, so these are sorted out only at the end. */
    VEC(struct sub_dag) sub_dags;
    VEC(struct dag_node) nodes;
    /* What a lowered run has shown holds for all its siblings, whether it was asked for or not. */
    VEC(struct shortfall) shortfalls;
};

static bool is_asked_for(const struct schedd_reading *in, const struct job_ad *job) {
    const struct report_query *query = in->query;
    struct identity who = {0};
    memcpy(who.owner, job->owner, sizeof who.owner);
    if (query->filter.job)
        TEXT_FORMAT(who.job_id, "%.0f.%.0f", job->cluster, job->proc);
    bool queued = job->status != STATUS_COMPLETED && job->status != STATUS_REMOVED;
    return filter_keeps(&query->filter, &who, queued ? INFINITY : job->ended) &&
           (!query->dag || job->work.dag >= query->dag) &&
           (!query->batch || text_equal(job->work.batch, in->batch)) &&
           (!query->wants || query->wants(job));
}

static bool note_shortfall(struct schedd_reading *in, const struct job_ad *job) {
    struct sibling sibling = sibling_of(job);
    return VEC_ADD(&in->shortfalls, (struct shortfall){sibling.step_key, sibling.requested_mib});
}

static bool add_job(const struct job_ad *job, void *context) {
    struct schedd_reading *in = context;
    double dag = in->query->dag;
    bool takes_slot = job_ad_takes_slot(job);
    if ((job->fell_short && !note_shortfall(in, job)) ||
        (dag && !takes_slot && job->work.dag >= dag &&
         !VEC_ADD(&in->sub_dags, (struct sub_dag){job->cluster, job->work.dag})))
        return false;
    /* The schedd may hear of a start only minutes later. */
    bool ran = job->status == STATUS_RUNNING || job->starts > 0 || job->peak_bytes > 0 ||
               job->lost_runs > 0;
    /* A job that still waits for its first run is no part of any report. */
    if ((!ran && job_ad_is_queued(job)) || !is_asked_for(in, job))
        return true;
    enum left_out_cause cause = !takes_slot ? LEFT_OUT_NO_SLOT : ran ? KEPT : LEFT_OUT_NEVER_RAN;
    if (dag && !VEC_ADD(&in->nodes, (struct dag_node){job->work.dag, cause}))
        return false;
    if (cause != KEPT) {
        in->report->left_out.jobs[cause] += !dag;
        return true;
    }
    struct job_ad valued = job_ad_valued(job);
    return siblings_add(&valued, &in->report->set);
}

static int compare_sub_dags(const void *a, const void *b) {
    return ORDER(((const struct sub_dag *)a)->cluster, ((const struct sub_dag *)b)->cluster);
}

/* A DAG is submitted before its sub-DAGs. An owner can write another order, which ends the search.
 */
static bool is_in_dag(const struct schedd_reading *in, double dag) {
    while (dag > in->query->dag && in->sub_dags.count) {
        const struct sub_dag *found = bsearch(&(struct sub_dag){dag, 0}, in->sub_dags.at,
                                              in->sub_dags.count, sizeof *found, compare_sub_dags);
        dag = found && found->parent < dag ? found->parent : NAN;
    }
    return dag == in->query->dag;
}

static void keep_only_the_dag(struct schedd_reading *in) {
    struct siblings *set = &in->report->set;
    size_t read = 0, kept = 0;
    VEC_SORT(&in->sub_dags, compare_sub_dags);
    VEC_EACH (node, &in->nodes) {
        bool belongs = is_in_dag(in, node->dag);
        if (node->cause != KEPT)
            in->report->left_out.jobs[node->cause] += belongs;
        else if (belongs)
            set->jobs.at[kept++] = set->jobs.at[read];
        read += node->cause == KEPT;
    }
    set->jobs.count = kept;
}

static bool make_rows(struct schedd_reading *in) {
    struct report *report = in->report;
    if (in->query->dag)
        keep_only_the_dag(in);
    size_t records = report->set.jobs.count;
    siblings_sort(&report->set);
    report->left_out.jobs[LEFT_OUT_REPEATED] = (double)(records - report->set.jobs.count);
    SIBLINGS_EACH (group, &report->set) {
        bool fell_short = VEC_FIND(each, &in->shortfalls,
                                   each->step_key == group.at->step_key &&
                                       each->requested_mib == group.at->requested_mib);
        VEC_EACH (job, &group)
            job->fell_short |= fell_short;
        if (!add_rows(report, group))
            return out_of_memory();
    }
    finish(report);
    return true;
}

bool report_read_schedd(struct report *report, struct report_query *query) {
    struct filter *filter = &query->filter;
    const struct passwd *caller = geteuid() ? getpwuid(geteuid()) : NULL;
    static char own_name[FULL_NAME_SIZE];
    if (caller && !filter->owner && !filter->job && !query->dag &&
        TEXT_COPY(own_name, caller->pw_name))
        filter->owner = own_name;
    struct schedd_reading in = {.report = report, .query = query};
    text_line(in.batch, sizeof in.batch, query->batch ?: "");
    int damaged = schedd_read_jobs(query->dag ? NAN : filter->cluster, add_job, &in);
    report->left_out.jobs[LEFT_OUT_DAMAGED] = damaged;
    bool good = damaged >= 0 && make_rows(&in);
    VEC_FREE(&in.sub_dags);
    VEC_FREE(&in.nodes);
    VEC_FREE(&in.shortfalls);
    return good;
}

struct shown report_clusters(uint32_t first, uint32_t last) {
    struct shown out;
    TEXT_FORMAT(out.text, "%u", first);
    if (last != first)
        TEXT_APPEND(out.text, "-%u", last);
    return out;
}

void report_free(struct report *report) {
    VEC_FREE(&report->rows);
    siblings_free(&report->set);
    json_decref(report->labels);
}
