/* `slotmem report` on an access point. There may be a million groups, so no document holds all. */
#include "cli/schedd.h"
#include "cli/table.h"
#include "condor/schedd_jobs.h"

#include <pwd.h>

struct reading {
    const struct filter *filter;
    struct siblings set;
    bool failed;
};

/* A job that has not run says nothing of its needs, and neither does one that has no slot. */
static bool add_job(const struct job_ad *job, void *context) {
    struct reading *in = context;
    if (!(job->starts > 0 || job->peak_bytes > 0 || job->lost_runs > 0) || !job_ad_takes_slot(job))
        return true;
    struct identity who = {0};
    memcpy(who.owner, job->owner, sizeof who.owner);
    if (in->filter->job)
        TEXT_FORMAT(who.job_id, "%.0f.%.0f", job->cluster, job->proc);
    bool queued = job->status != STATUS_COMPLETED && job->status != STATUS_REMOVED;
    if (filter_keeps(in->filter, &who, queued ? INFINITY : job->ended))
        in->failed |= !siblings_add(job, &in->set);
    return !in->failed;
}

static int compare_groups(const void *a, const void *b) {
    const struct sibling_group *first = a;
    const struct sibling_group *second = b;
    int order = strcmp(first->at->owner, second->at->owner);
    return order
               ? order
               : ORDER(first->at[first->count - 1].cluster, second->at[second->count - 1].cluster);
}

static json_t *group_entry(struct sibling_group group) {
    struct builder item = builder_begin();
    put_text(&item, "owner", group.at->owner);
    put_text(&item, "program", group.at->program);
    put_number(&item, "cluster", group.at->cluster);
    put_number(&item, "last_cluster", group.at[group.count - 1].cluster);
    struct advice advice = advice_for(group);
    const struct sizing *sizing = &advice.sizing;
    put_number(&item, "jobs", sizing->jobs);
    put_number(&item, "succeeded", advice.succeeded);
    put_number(&item, "measured", sizing->measured - advice.by_htcondor);
    put_number(&item, "measured_by_htcondor", advice.by_htcondor);
    put_number(&item, "requested_bytes", sizing->requested_bytes);
    put_number(&item, "allocated_bytes", sizing->allocated_bytes);
    put_number(&item, "median_peak_bytes", advice.median_peak_bytes);
    put_number(&item, "peak_bytes", sizing->peak_bytes);
    put_number(&item, "peak_upper_bytes", sizing->peak_upper_bytes);
    put_number(&item, "wasted_byte_seconds", sizing->wasted_byte_seconds);
    put_number(&item, "lost_runs", advice.lost_runs);
    put_number(&item, "oom_jobs", sizing->oom_jobs);
    put_number(&item, "starved_jobs", sizing->starved_jobs);
    put_number(&item, "request_memory_mib", advice.request_mib);
    return builder_end(&item);
}

static void add_row(struct table *table, const json_t *group) {
    char clusters[24];
    TEXT_FORMAT(clusters, "%.0f", get_number(group, "cluster"));
    if (get_number(group, "last_cluster") != get_number(group, "cluster"))
        TEXT_APPEND(clusters, "-%.0f", get_number(group, "last_cluster"));
    double request = get_number(group, "request_memory_mib");
    const char *why_not =
        isnan(get_number(group, "peak_bytes")) ? "(not measured)" : "(none has succeeded yet)";
    TABLE_ROW(table, cli_text(group, "owner").text, clusters, cli_text(group, "program").text,
              cli_count(group, "jobs", NULL).text, cli_mib(group, "requested_bytes").text,
              cli_mib(group, "median_peak_bytes").text,
              FORMAT("%s%c", cli_mib(group, "peak_bytes").text,
                     get_number(group, "measured_by_htcondor") ? '*' : ' '),
              cli_gib_hours(group, "wasted_byte_seconds").text,
              cli_count(group, "lost_runs", NULL).text,
              isnan(request) ? why_not : FORMAT("request_memory = %.0f", request));
    if (!isnan(request) && sizing_bounds_differ(get_number(group, "peak_bytes"),
                                                get_number(group, "peak_upper_bytes")))
        table_note(table, "The peak may have been higher. The advice allows for %s.",
                   cli_size(group, "peak_upper_bytes").text);
}

static void print_table(const struct sibling_group *groups, size_t count) {
    struct table table = TABLE("OWNER", ">CLUSTER", "PROGRAM", ">JOBS", ">ASKED", ">MEDIAN",
                               ">PEAK ", ">WASTED", ">LOST", "USE");
    bool by_htcondor = false;
    for (size_t i = 0; i < count; i++) {
        json_auto_t *group = group_entry(groups[i]);
        table.failed |= !group;
        by_htcondor |= get_number(group, "measured_by_htcondor") > 0;
        add_row(&table, group);
    }
    table_print(&table);
    puts("\nASKED, MEDIAN and PEAK (the largest) are in MiB. WASTED is in GiB-hours.\n"
         "LOST counts runs that ended for want of memory.\n"
         "Peaks are lower bounds: a rise in a job's last seconds can be missing.");
    if (by_htcondor)
        puts("* Includes HTCondor's own figure, for jobs that slotmem did not measure. That can\n"
             "  miss a short peak, and can count cache or shared memory too.");
}

static bool print_json(const struct sibling_group *groups, size_t count) {
    printf("{\n  \"format\": %d,\n  \"source\": \"schedd\",\n  \"groups\": [", STORE_FORMAT);
    for (size_t i = 0; i < count; i++) {
        json_auto_t *group = group_entry(groups[i]);
        if (!group)
            return false;
        printf("%s\n    ", i ? "," : "");
        json_dumpf(group, stdout, JSON_REAL_PRECISION(13));
    }
    puts("\n  ]\n}");
    return true;
}

int report_schedd(struct filter *filter) {
    const struct passwd *caller = geteuid() && !filter->job ? getpwuid(geteuid()) : NULL;
    if (!filter->owner && caller)
        filter->owner = caller->pw_name;
    struct reading in = {.filter = filter};
    bool read = schedd_read_jobs(filter->cluster, add_job, &in);
    VEC(struct sibling_group) groups = {0};
    siblings_sort(&in.set);
    SIBLINGS_EACH (group, &in.set)
        in.failed |= !VEC_ADD(&groups, group);
    VEC_SORT(&groups, compare_groups);
    if (read && !in.failed && !groups.count && !cli_json)
        printf("The schedd knows of no job%s that has run.\n", filter->job || filter->since
                                                                   ? " like that"
                                                               : filter->owner ? " of that owner"
                                                                               : "");
    else if (read && !in.failed && !cli_json)
        print_table(groups.at, groups.count);
    else if (read && !in.failed)
        in.failed = !print_json(groups.at, groups.count);
    if (in.failed)
        log_line(LOG_ERR, "out of memory");
    VEC_FREE(&groups);
    siblings_free(&in.set);
    return read && !in.failed ? EXIT_SUCCESS : EXIT_FAILURE;
}
