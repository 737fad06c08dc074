/* Prints the rows one by one, since a document of a million would not fit in memory. */
#include "cli/left_out.h"
#include "cli/report_rows.h"
#include "cli/schedd.h"
#include "cli/table.h"
#include "condor/pool_size.h"
#include "store/snapshot.h"

static struct report_query query;
static const char *dag;
static bool from_schedd;

static const struct flag FLAGS[] = {FILTER_FLAGS(query.filter),
                                    {"--dag", "ID", .text = &dag},
                                    {"--batch", "NAME", .text = &query.batch},
                                    {"--schedd", .on = &from_schedd},
                                    {0}};

static struct report report;
static pool_size pool;

/* What the advice would gain. Each figure is NaN if it is unknown. */
struct gain {
    double jobs, advised_jobs; /* How many such jobs the empty pool runs at once. */
    double factor;             /* How many times as many fit in the same memory. */
};

static struct gain gain_of(const struct advice *advice) {
    double asked = advice->sizing.requested_bytes / MIB, advised = advice->request_mib;
    return (struct gain){pool_size_jobs(&pool, asked, sizing_slot_mib(asked), advice->cores),
                         pool_size_jobs(&pool, advised, sizing_slot_mib(advised), advice->cores),
                         sizing_slot_mib(asked) / sizing_slot_mib(advised)};
}

static bool has_histogram(const struct advice *advice) {
    return advice->sizing.measured && advice->sizing.requested_bytes > 0;
}

static void put_gain_and_histogram(struct builder *item, const struct advice *advice) {
    struct gain gain = gain_of(advice);
    put_number(item, "jobs_at_once", gain.jobs);
    put_number(item, "advised_jobs_at_once", gain.advised_jobs);
    put_number(item, "same_memory_factor", gain.factor);
    put(item, "peak_histogram", has_histogram(advice) ? json_array() : json_null());
    for (size_t i = 0; has_histogram(advice) && i < COUNT_OF(advice->histogram); i++)
        put_item(item, "peak_histogram", json_integer(advice->histogram[i]));
}

static json_t *row_entry(struct sibling_group row) {
    struct advice advice = advice_for(row);
    const struct sizing *sizing = &advice.sizing;
    struct builder item = builder_begin();
    put_text(&item, "owner", row.at->owner);
    put_text(&item, "schedd", report_schedd_of(&report, row));
    put_text(&item, "program", row.at->program);
    put_number(&item, "cluster", advice.first_cluster);
    put_number(&item, "last_cluster", advice.last_cluster);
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
    put_number(&item, "exceeded_jobs", sizing->exceeded_jobs);
    /* Only a node can tell each kill from a hold for memory. */
    put_number(&item, "oom_jobs", report.of_node ? advice.killed : sizing->oom_jobs);
    put_number(&item, "starved_jobs", sizing->starved_jobs);
    put_number(&item, "request_memory_mib", advice.request_mib);
    put_gain_and_histogram(&item, &advice);
    return builder_end(&item);
}

static bool print_json(void) {
    struct builder out = builder_begin_document();
    put_text(&out, "source", report.of_node ? "node" : "schedd");
    left_out_put(&out, &report.left_out);
    json_auto_t *head = builder_end(&out);
    if (!head)
        return false;
    putchar('{');
    json_dumpf(head, stdout, JSON_EMBED);
    fputs(",\n  \"groups\": [", stdout);
    VEC_EACH (row, &report.rows) {
        json_auto_t *entry = row_entry(*row);
        if (!entry)
            return false;
        printf("%s\n    ", row == report.rows.at ? "" : ",");
        json_dumpf(entry, stdout, JSON_REAL_PRECISION(13));
    }
    puts("\n  ]\n}");
    return true;
}

static struct shown whole(double number) {
    struct shown out = {"?"};
    if (!isnan(number))
        TEXT_FORMAT(out.text, "%.0f", number);
    return out;
}

static struct formatted describe_gain(const struct advice *advice) {
    struct gain gain = gain_of(advice);
    double more = gain.advised_jobs - gain.jobs;
    if (more == 0)
        return text_formatted("; the pool would still run %.0f at once", gain.jobs);
    if (!isnan(more))
        return text_formatted("; the pool would run %.0f at once, %.0f %s", gain.advised_jobs,
                              fabs(more), more > 0 ? "more" : "fewer");
    if (gain.factor > 1)
        return text_formatted("; %.1f times as many would fit in that memory", gain.factor);
    return (struct formatted){""};
}

static void add_histogram(struct table *table, const struct advice *advice) {
    char marks[ADVICE_TENTHS + 1] = "";
    for (size_t i = 0; i < ADVICE_TENTHS; i++) {
        double share = (double)advice->histogram[i] / advice->sizing.measured;
        marks[i] = "_.:#"[(share > 0) + (share > 0.1) + (share > 1.0 / 3)];
    }
    unsigned above = advice->histogram[ADVICE_TENTHS];
    table_note(table, "0 [%s] %.0f%s%s", marks, advice->sizing.requested_bytes / MIB,
               above ? FORMAT(", %u above", above) : "", describe_gain(advice).text);
}

static void add_notes(struct table *table, const struct advice *advice) {
    const struct sizing *sizing = &advice->sizing;
    if (has_histogram(advice))
        add_histogram(table, advice);
    if (isnan(advice->request_mib))
        return;
    if (sizing_bounds_differ(sizing->peak_bytes, sizing->peak_upper_bytes))
        table_note(table, "The peak may have been higher. The advice allows for %.0f MiB.",
                   sizing->peak_upper_bytes / MIB);
    if (advice->killed)
        table_note(table,
                   "The OOM killer took a process of %u of them, so the peak is a lower bound.",
                   advice->killed);
    if (sizing->starved_jobs)
        table_note(table,
                   "%u of them starved for want of page cache, and would run faster with more.",
                   sizing->starved_jobs);
    if (advice->fell_short)
        table_note(table, "Such a job ended badly when it was given less, so no less is advised.");
}

static void add_row(struct table *table, struct sibling_group row, const struct advice *advice) {
    const struct sizing *sizing = &advice->sizing;
    const char *name = report.of_node ? report_schedd_of(&report, row) : row.at->program;
    const char *why_not = sizing->measured ? "(none has succeeded)" : "(not measured)";
    double wasted = sizing->wasted_byte_seconds / GIB / 3600;
    TABLE_ROW(table, row.at->owner[0] ? row.at->owner : "?",
              report_clusters(advice->first_cluster, advice->last_cluster).text,
              name[0] ? name : "?", whole(sizing->jobs).text,
              whole(sizing->requested_bytes / MIB).text,
              whole(advice->median_peak_bytes / MIB).text,
              FORMAT("%s%c", whole(sizing->peak_bytes / MIB).text, advice->by_htcondor ? '*' : ' '),
              isnan(wasted) ? "?" : FORMAT("%.2f", wasted), whole(advice->lost_runs).text,
              isnan(advice->request_mib) ? why_not
                                         : FORMAT("request_memory = %.0f", advice->request_mib));
    add_notes(table, advice);
}

static void print_table(void) {
    struct table table = TABLE("OWNER", ">CLUSTER", report.of_node ? "SCHEDD" : "PROGRAM", ">JOBS",
                               ">ASKED", ">MEDIAN", ">PEAK ", ">WASTED", ">LOST", "USE");
    bool by_htcondor = false;
    VEC_EACH (row, &report.rows) {
        struct advice advice = advice_for(*row);
        by_htcondor |= advice.by_htcondor > 0;
        add_row(&table, *row, &advice);
    }
    table_print(&table);
    puts("\nASKED, MEDIAN and PEAK (the largest) are in MiB. WASTED is in GiB-hours.\n"
         "LOST counts runs that ended for want of memory.\n"
         "[ ] has the peaks, by tenths of the request: . a few, : over 10%, # over 33%.\n"
         "Peaks are lower bounds: a rise in a job's last seconds can be missing.");
    if (pool.count)
        puts("Jobs at once are an estimate, by memory and cores, for USE in an empty pool.");
    if (by_htcondor)
        puts("* Includes HTCondor's own figure, for jobs that slotmem did not measure. That can\n"
             "  miss a short peak, and can count cache or shared memory too.");
}

static void print_text(void) {
    const struct filter *filter = &query.filter;
    bool narrowed = filter->job || filter->since || dag || query.batch;
    if (report.rows.count)
        print_table();
    else if (report.of_node)
        printf("No %sjob has ended here while collectd was watching (%s/%s).\n",
               filter_is_set(filter) ? "such " : "", paths_state_dir(), JOBS_JOURNAL);
    else
        printf("The schedd knows of no job%s that has run.\n", narrowed        ? " like that"
                                                               : filter->owner ? " of that owner"
                                                                               : "");
    left_out_print(&report.left_out);
}

static bool prepare(void) {
    double proc = NAN;
    if (dag && (!filter_parse_job(dag, &query.dag, &proc) || !query.dag || proc > 0))
        log_line(LOG_ERR, "--dag expects the id of a DAGMan job, such as 17 or 17.0");
    else if (query.batch && !query.batch[0])
        log_line(LOG_ERR, "--batch expects a name");
    else
        return filter_prepare(&query.filter);
    return false;
}

static int command_report(void) {
    if (!prepare())
        return EXIT_USAGE;
    /* Only the schedd knows of workflows. */
    bool good = from_schedd || dag || query.batch || schedd_is_default()
                    ? report_read_schedd(&report, &query)
                    : report_read_node(&report, &query.filter);
    /* A node's journal does not say how many cores a job had. */
    if (good && report.rows.count && !report.of_node)
        pool_size_read(&pool);
    if (good && !cli_json)
        print_text();
    else if (good && !(good = print_json()))
        log_line(LOG_ERR, "out of memory");
    VEC_FREE(&pool);
    report_free(&report);
    return good ? EXIT_SUCCESS : EXIT_FAILURE;
}

COMMAND(report, TO_LOOK, FLAGS,
        "Show what jobs wasted or lost, the request_memory to use, and what that gains.");
