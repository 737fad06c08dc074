#include "cli/schedd.h"
#include "cli/table.h"
#include "sizing/rule.h"
#include "store/snapshot.h"

/* A group is one cluster. Each schedd numbers its own, so the schedd is part of the key. */
struct group {
    char owner[NAME_SIZE], schedd[128];
    double cluster;
    struct sizing sizing;
};

static VEC(struct group) groups;
static struct filter filter;
static bool from_schedd;

static const struct flag FLAGS[] = {FILTER_FLAGS(filter), {"--schedd", .on = &from_schedd}, {0}};

static int compare_groups(const void *a, const void *b) {
    const struct group *first = a;
    const struct group *second = b;
    int order = strcmp(first->owner, second->owner);
    order = order ? order : ORDER(first->cluster, second->cluster);
    return order ? order : strcmp(first->schedd, second->schedd);
}

static void add_entry(const json_t *entry, void *failed) {
    if (!filter_keeps_entry(&filter, entry))
        return;
    struct identity who = get_identity(entry);
    struct group wanted = {.cluster = (double)strtoll(who.job_id, NULL, 10),
                           .sizing = sizing_begin()};
    TEXT_COPY(wanted.owner, who.owner);
    TEXT_FORMAT(wanted.schedd, "%.*s", (int)strcspn(who.global_job_id, "#"), who.global_job_id);
    struct group *group =
        VEC_FIND(each, &groups, each->cluster == wanted.cluster && !compare_groups(each, &wanted));
    group = group ? group : VEC_ADD(&groups, wanted);
    struct ended_job job = {.requested_bytes = get_number(entry, "requested_bytes"),
                            .allocated_bytes = get_number(entry, "allocated_bytes"),
                            .peak_bytes = get_number(entry, "peak_bytes"),
                            .peak_upper_bytes = get_number(entry, "peak_upper_bytes"),
                            .run_seconds = get_number(entry, "run_seconds"),
                            .oom_killed = get_flag(entry, "oom_killed") ||
                                          text_equal(get_text(entry, "ended"), "oom"),
                            .starved = get_flag(entry, "starved")};
    if (group)
        sizing_add(&group->sizing, &job);
    else
        *(bool *)failed = true;
}

static json_t *group_entry(const struct group *group) {
    const struct sizing *sizing = &group->sizing;
    struct builder item = builder_begin();
    put_text(&item, "owner", group->owner);
    put_text(&item, "schedd", group->schedd);
    put_number(&item, "cluster", group->cluster);
    put_number(&item, "jobs", sizing->jobs);
    put_number(&item, "measured", sizing->measured);
    put_number(&item, "requested_bytes", sizing->requested_bytes);
    put_number(&item, "allocated_bytes", sizing->allocated_bytes);
    put_number(&item, "peak_bytes", sizing->peak_bytes);
    put_number(&item, "peak_upper_bytes", sizing->peak_upper_bytes);
    put_number(&item, "wasted_byte_seconds", sizing->wasted_byte_seconds);
    put_number(&item, "exceeded_jobs", sizing->exceeded_jobs);
    put_number(&item, "oom_jobs", sizing->oom_jobs);
    put_number(&item, "starved_jobs", sizing->starved_jobs);
    put_number(&item, "request_memory_mib", sizing_request_mib(sizing));
    return builder_end(&item);
}

static void add_notes(struct table *table, const json_t *group) {
    if (sizing_bounds_differ(get_number(group, "peak_bytes"),
                             get_number(group, "peak_upper_bytes")))
        table_note(table, "The peak is a lower bound. The advice allows for the upper one, %s.",
                   cli_size(group, "peak_upper_bytes").text);
    if (get_number(group, "oom_jobs") > 0)
        table_note(table,
                   "The OOM killer took a process of %.0f of them, so the peak is a lower bound.",
                   get_number(group, "oom_jobs"));
    if (get_number(group, "starved_jobs") > 0)
        table_note(table,
                   "%.0f of them starved for want of page cache, and would run faster with more.",
                   get_number(group, "starved_jobs"));
}

static void print_report(const json_t *report) {
    if (!groups.count) {
        printf("No %sjob has ended here while collectd was watching (%s/%s).\n",
               filter_is_set(&filter) ? "such " : "", paths_state_dir(), JOBS_JOURNAL);
        return;
    }
    struct table table = TABLE("OWNER", ">CLUSTER", ">JOBS", ">REQUESTED", ">ALLOCATED", ">PEAK",
                               ">WASTED", ">EXCEEDED", ">OOM", "USE");
    JSON_EACH (group, json_object_get(report, "groups")) {
        double request = get_number(group, "request_memory_mib");
        TABLE_ROW(
            &table, get_text(group, "owner")[0] ? get_text(group, "owner") : "?",
            cli_count(group, "cluster", NULL).text, cli_count(group, "jobs", NULL).text,
            cli_mib(group, "requested_bytes").text, cli_mib(group, "allocated_bytes").text,
            cli_mib(group, "peak_bytes").text, cli_gib_hours(group, "wasted_byte_seconds").text,
            cli_count(group, "exceeded_jobs", NULL).text, cli_count(group, "oom_jobs", NULL).text,
            isnan(request) ? "(too short to measure)" : FORMAT("request_memory = %.0f", request));
        add_notes(&table, group);
    }
    table_print(&table);
    puts("\nSizes are the largest in the cluster, in MiB. WASTED is in GiB-hours.");
}

static int command_report(void) {
    if (!filter_prepare(&filter))
        return EXIT_USAGE;
    if (from_schedd || schedd_is_default())
        return report_schedd(&filter);
    bool failed = false;
    if (!cli_read_journal(paths_state_dir(), JOBS_JOURNAL, add_entry, &failed))
        return EXIT_FAILURE;
    struct builder out = builder_begin_document();
    out.failed |= failed;
    VEC_SORT(&groups, compare_groups);
    put_text(&out, "source", "node");
    put_list(&out, "groups");
    VEC_EACH (group, &groups)
        put_item(&out, "groups", group_entry(group));
    return cli_show(&out, print_report, EXIT_SUCCESS);
}

COMMAND(report, TO_LOOK, FLAGS,
        "Show what ended jobs wasted or exceeded, and the request_memory to use.");
