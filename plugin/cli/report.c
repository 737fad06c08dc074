#include "account/sizing.h"
#include "cli/cli.h"
#include "store/journal.h"
#include "store/snapshot.h"

/* A group is one cluster. Each schedd numbers its own, so the schedd is part of the key. */
struct group {
    char owner[NAME_SIZE], schedd[128];
    double cluster;
    struct sizing sizing;
};

struct report {
    VEC(struct group) groups;
    bool failed;
};

static struct group *find_or_add_group(struct report *report, const struct group *wanted) {
    for (size_t i = report->groups.count; i--;) {
        struct group *group = &report->groups.at[i];
        if (group->cluster == wanted->cluster && text_equal(group->owner, wanted->owner) &&
            text_equal(group->schedd, wanted->schedd))
            return group;
    }
    struct group *added = VEC_PUSH(&report->groups);
    if (added)
        *added = *wanted;
    return added;
}

static void add_entry(const json_t *entry, void *context) {
    struct report *report = context;
    struct identity who = get_identity(entry);
    struct group wanted = {.cluster = (double)strtoll(who.job_id, NULL, 10),
                           .sizing = sizing_begin()};
    TEXT_COPY(wanted.owner, who.owner);
    TEXT_FORMAT(wanted.schedd, "%.*s", (int)strcspn(who.global_job_id, "#"), who.global_job_id);
    struct group *group = find_or_add_group(report, &wanted);
    report->failed |= !group;
    if (group)
        sizing_add(&group->sizing,
                   &(struct ended_job){
                       get_number(entry, "requested_bytes"), get_number(entry, "allocated_bytes"),
                       get_number(entry, "peak_bytes"), get_number(entry, "run_seconds"),
                       text_equal(get_text(entry, "ended"), "oom")});
}

static int by_owner_and_cluster(const void *a, const void *b) {
    const struct group *first = a;
    const struct group *second = b;
    int by_owner = strcmp(first->owner, second->owner);
    return by_owner ? by_owner : ORDER(first->cluster, second->cluster);
}

static json_t *report_document(const struct report *report) {
    struct builder out = builder_begin_document();
    put_list(&out, "groups");
    VEC_EACH (group, &report->groups) {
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
        put_number(&item, "wasted_byte_seconds", sizing->wasted_byte_seconds);
        put_number(&item, "exceeded_jobs", sizing->exceeded_jobs);
        put_number(&item, "oom_jobs", sizing->oom_jobs);
        put_number(&item, "request_memory_mib", sizing_request_mib(sizing));
        put_item(&out, "groups", builder_end(&item));
    }
    return builder_end(&out);
}

static int print_report(const struct report *report) {
    if (!report->groups.count) {
        printf("No job has ended here while collectd was watching (%s/%s).\n", cli_state_dir(),
               JOBS_JOURNAL);
        return EXIT_SUCCESS;
    }
    puts("OWNER        CLUSTER  JOBS REQUESTED ALLOCATED    PEAK   WASTED EXCEEDED  OOM  USE");
    VEC_EACH (group, &report->groups) {
        const struct sizing *sizing = &group->sizing;
        struct shown wasted = {"?"};
        if (!isnan(sizing->wasted_byte_seconds))
            TEXT_FORMAT(wasted.text, "%.2f", sizing->wasted_byte_seconds / GIB / 3600);
        printf("%-12s %7.0f %5u %9s %9s %7s %8s %8u %4u  ", group->owner[0] ? group->owner : "?",
               group->cluster, sizing->jobs, cli_mib(sizing->requested_bytes).text,
               cli_mib(sizing->allocated_bytes).text, cli_mib(sizing->peak_bytes).text, wasted.text,
               sizing->exceeded_jobs, sizing->oom_jobs);
        if (isnan(sizing_request_mib(sizing)))
            puts("(too short to measure)");
        else
            printf("request_memory = %.0f\n", sizing_request_mib(sizing));
    }
    puts("\nSizes are the largest in the cluster, in MiB. WASTED is in GiB-hours.");
    return EXIT_SUCCESS;
}

static int command_report(void) {
    struct report report = {0};
    int damaged = journal_read(cli_state_dir(), JOBS_JOURNAL, add_entry, &report);
    int status = EXIT_FAILURE;
    if (damaged > 0)
        log_line(LOG_WARNING, "passed over %d damaged lines of the journal", damaged);
    VEC_SORT(&report.groups, by_owner_and_cluster);
    if (damaged < 0 || report.failed)
        log_line(LOG_ERR, "cannot read %s/%s: %s", cli_state_dir(), JOBS_JOURNAL,
                 file_problem(damaged < 0 ? damaged : -ENOMEM));
    else
        status = cli_json ? cli_print_json(report_document(&report)) : print_report(&report);
    VEC_FREE(&report.groups);
    return status;
}

COMMAND(report, TO_LOOK, NULL,
        "Show what ended jobs wasted or exceeded, and the request_memory to use.");
