/* Reads a history, and prints what learning would have given its jobs. */
#include "sizing/replay.h"
#include "cli/table.h"

static const char *path;
static double max_request_bytes = 16384 * MIB;

static const struct flag FLAGS[] = {
    {NULL, "FILE", .text = &path}, {"--max-request", "SIZE", .bytes = &max_request_bytes}, {0}};

static struct replay_score total;

static int compare_ids(const void *a, const void *b) {
    const struct sibling *first = a;
    const struct sibling *second = b;
    int order = ORDER(first->cluster, second->cluster);
    return order ? order : ORDER(first->proc, second->proc);
}

static void add_row(struct table *table, const char *label, double mib_seconds) {
    TABLE_ROW(table, label, FORMAT("%.1f", mib_seconds * MIB / GIB / 3600),
              FORMAT("%.1f%%", 100 * total.used / mib_seconds));
}

static void print_text(size_t jobs) {
    printf("%zu jobs, of which %.0f have a request, a peak and a run time.\n", jobs, total.scored);
    if (!(total.used > 0)) {
        puts("That gives nothing to compare.");
        return;
    }
    putchar('\n');
    struct table table = TABLE("", ">ALLOCATED", ">USED");
    add_row(&table, "As requested", total.as_requested);
    add_row(&table, "With learning", total.as_learned);
    table_print(&table);
    printf("\nLowered: %.0f. Of those, %.0f would have run again, which is %.1f%% of jobs.\n",
           total.lowered, total.reruns, 100 * total.reruns / total.scored);
    printf("Raised:  %.0f. Of those, %.0f would have been spared a second run.\n", total.raised,
           total.spared);
    puts("\nALLOCATED is in GiB-hours, with each run that was too small charged in full.");
    if (total.by_htcondor)
        printf("%.0f peaks are HTCondor's own figures, which can miss a short job or a burst.\n",
               total.by_htcondor);
}

/* The jobs are printed one by one, since a document of a million would not fit in memory. */
static int print_json(struct siblings *set) {
    struct builder out = builder_begin_document();
    put_number(&out, "scored_jobs", total.scored);
    put_number(&out, "htcondor_peaks", total.by_htcondor);
    put_number(&out, "lowered_jobs", total.lowered);
    put_number(&out, "raised_jobs", total.raised);
    put_number(&out, "reruns", total.reruns);
    put_number(&out, "spared_jobs", total.spared);
    put_number(&out, "used_byte_seconds", total.used * MIB);
    put_number(&out, "requested_byte_seconds", total.as_requested * MIB);
    put_number(&out, "learned_byte_seconds", total.as_learned * MIB);
    json_auto_t *totals = builder_end(&out);
    putchar('{');
    if (json_dumpf(totals, stdout, JSON_EMBED | JSON_REAL_PRECISION(13)) < 0)
        return EXIT_FAILURE;
    fputs(", \"jobs\": [", stdout);
    VEC_SORT(&set->jobs, compare_ids);
    VEC_EACH (job, &set->jobs) {
        printf("%s\n  {\"job\": \"%u.%u\", ", job == set->jobs.at ? "" : ",", job->cluster,
               job->proc);
        if (job->requested_mib > 0)
            printf("\"first_request_bytes\": %.0f, \"request_bytes\": %.0f}",
                   job->requested_mib * MIB, job->learned_mib * MIB);
        else
            fputs("\"first_request_bytes\": null, \"request_bytes\": null}", stdout);
    }
    puts("\n]}");
    return EXIT_SUCCESS;
}

static bool add_job(const struct job_ad *job, void *set) {
    return !job_ad_takes_slot(job) || siblings_add(job, set);
}

static bool read_history(struct siblings *set) {
    bool piped = text_equal(path, "-");
    FILE *file = piped ? stdin : fopen(path, "re");
    char problem[PROBLEM_SIZE];
    TEXT_COPY(problem, strerror(errno));
    bool whole = file && job_ads_read(file, add_job, set, problem);
    if (!whole)
        log_line(LOG_ERR, "cannot read %s: %s", piped ? "standard input" : path, problem);
    if (file)
        fclose(file);
    return whole;
}

static int command_replay(void) {
    static struct siblings set;
    if (!read_history(&set))
        return EXIT_FAILURE;
    if (!set.jobs.count)
        log_line(LOG_WARNING, "there is no job in it: the history is empty, or printing it failed");
    siblings_sort(&set);
    if (!replay_run(&set, max_request_bytes / MIB, &total)) {
        log_line(LOG_ERR, "out of memory");
        return EXIT_FAILURE;
    }
    if (cli_json)
        return print_json(&set);
    print_text(set.jobs.count);
    return EXIT_SUCCESS;
}

COMMAND(replay, TO_LOOK, FLAGS,
        "Show what learning would have given the jobs in `condor_history -json` or -long output.");
