/* Reads a history, and prints what it lost to memory, and what each policy would have saved. */
#include "sizing/replay.h"
#include "cli/left_out.h"
#include "cli/table.h"

static const char *path;
static double max_request_bytes = 16384 * MIB;
static struct replay replay = {.lend_factor = 2};

static const struct flag FLAGS[] = {
    {NULL, "FILE", .text = &path},
    {"--max-request", "SIZE", .bytes = &max_request_bytes},
    {"--lend-factor", "N", .number = &replay.lend_factor, .min = 1, .max = 16},
    {0}};

static const struct {
    const char *key, *label;
} POLICIES[REPLAY_POLICIES] = {
    [REPLAY_ELASTIC] = {"elastic", "elastic"},
    [REPLAY_UP] = {"learn_up", "learn up"},
    [REPLAY_ELASTIC_UP] = {"elastic_learn_up", "elastic, learn up"},
    [REPLAY_BOTH] = {"learn_both", "learn both"},
    [REPLAY_ELASTIC_BOTH] = {"elastic_learn_both", "elastic, learn both"},
};

static const struct replay_history *const history = &replay.history;
static const struct replay_score *const headline = &replay.as_numbers[REPLAY_ELASTIC_BOTH];

static double gib_hours(double mib_seconds) {
    return mib_seconds * MIB / GIB / 3600;
}

static void print_input(void) {
    printf("%.0f jobs, of which %.0f have a request, a peak and a run time.\n", replay.records,
           history->scored);
    left_out_print(&history->left_out);
    if (replay.evaluated || replay.taken_from_slot)
        printf("Requests that are no numbers: %.0f were evaluated, and %.0f count as the job's "
               "slot.\n",
               replay.evaluated, replay.taken_from_slot);
}

static void add_use(struct table *table, const char *label, double mib_seconds) {
    TABLE_ROW(table, label, FORMAT("%.1f", gib_hours(mib_seconds)),
              FORMAT("%.1f%%", 100 * history->used / mib_seconds));
}

static void print_learning(void) {
    struct table table = TABLE("", ">ALLOCATED", ">USED");
    add_use(&table, "As requested", history->as_requested);
    add_use(&table, "With learning", headline->allocated);
    if (history->by_expression)
        add_use(&table, "Expressions left alone", replay.as_written[REPLAY_ELASTIC_BOTH].allocated);
    table_print(&table);
    printf("\nLowered: %.0f. Of those, %.0f would have run again, which is %.1f%% of jobs.\n",
           headline->lowered, headline->reruns, 100 * headline->reruns / history->scored);
    if (headline->failure_reruns)
        printf("         %.0f more fail at any size, and would have been tried twice.\n",
               headline->failure_reruns);
    printf("Raised:  %.0f. Of those, %.0f would have been spared a second run.\n", headline->raised,
           headline->spared);
    cli_paragraph(
        0, "",
        "This is `learn both` beside `elastic`, in GiB-hours. Each run that was too small "
        "is charged in full and counts as a rerun, though a loan could have carried %.0f.",
        headline->carried);
}

static void print_losses(void) {
    printf("\nLost to memory: %.0f job%s, and %.1f core-hours.\n", history->lost_jobs,
           history->lost_jobs == 1 ? "" : "s", history->lost_core_seconds / 3600);
    if (history->untimed)
        printf("That lacks the time of %.0f, whose ads do not have it.\n", history->untimed);
    if (history->unstopped)
        printf("Not counted: %.0f passed the slot that they asked for, and were not stopped.\n",
               history->unstopped);
}

static struct formatted range(double sure, double perhaps, int decimals) {
    return perhaps ? text_formatted("%.*f to %.*f", decimals, sure, decimals, sure + perhaps)
                   : text_formatted("%.*f", decimals, sure);
}

static void print_policies(const struct replay_score *scores) {
    struct table table =
        TABLE("POLICY", ">JOBS SAVED", ">CORE-HOURS SAVED", ">GiB-HOURS FREED", ">RERUNS");
    for (size_t i = 0; i < REPLAY_POLICIES; i++) {
        const struct replay_score *score = &scores[i];
        double freed = history->as_requested - score->allocated;
        double reruns = score->reruns + score->failure_reruns;
        TABLE_ROW(
            &table, POLICIES[i].label, range(score->saved.jobs, score->perhaps_saved.jobs, 0).text,
            range(score->saved.core_seconds / 3600, score->perhaps_saved.core_seconds / 3600, 1)
                .text,
            history->as_requested > 0
                ? FORMAT("%.1f (%.0f%%)", gib_hours(freed), 100 * freed / history->as_requested)
                : "?",
            history->scored ? FORMAT("%.0f (%.1f%%)", reruns, 100 * reruns / history->scored)
                            : "?");
    }
    putchar('\n');
    table_print(&table);
}

static void print_overcommit(void) {
    double factor = replay_overcommit_factor(history);
    double gib_per_core = history->as_requested * MIB / GIB / history->core_seconds;
    putchar('\n');
    if (factor < 1.05)
        cli_paragraph(
            0, "",
            "overcommit: little to gain by these peaks, as jobs are short or fill their slots.");
    else
        cli_paragraph(0, "",
                      "overcommit: about %.1f times as many jobs on a node with up to %.1f GiB a "
                      "core, and no more "
                      "on one with %.1f. That is rough. It takes a full queue of jobs that may all "
                      "run twice, "
                      "which errs high, and each job at its peak all the time, which errs low.",
                      factor, gib_per_core / factor, gib_per_core);
}

static void print_estimates(void) {
    puts("\nThe policies' figures are estimates:");
    printf("- Loans go up to %g times a slot, as if the node always had memory to lend.\n",
           replay.lend_factor);
    puts("- Any job is taken to be free to run twice, which only HTCondor can evaluate.");
    if (history->by_htcondor)
        printf("- %.0f peaks are HTCondor's own figures, which can miss a short job or a burst.\n",
               history->by_htcondor);
    double perhaps = 0;
    for (size_t i = 0; i < REPLAY_POLICIES; i++)
        perhaps += replay.as_numbers[i].perhaps_saved.jobs;
    if (perhaps)
        puts("- A range has the jobs that never finished, and so did not show what they need.");
    if (history->lost_jobs)
        puts("- Core-hours have all of a lost job's earlier runs, whatever ended them.");
}

static void print_text(void) {
    print_input();
    if (history->used > 0) {
        putchar('\n');
        print_learning();
    } else {
        puts("That gives no sizes to compare.");
        if (!history->lost_jobs)
            return;
    }
    print_losses();
    print_policies(replay.as_numbers);
    if (history->by_expression) {
        putchar('\n');
        cli_paragraph(0, "",
                      "That takes each request for a number. But %.0f are expressions, which "
                      "learning never changes. Until they are plain numbers, expect:",
                      history->by_expression);
        print_policies(replay.as_written);
    }
    if (history->used > 0)
        print_overcommit();
    print_estimates();
}

static json_t *policies_entry(const struct replay_score *scores) {
    struct builder all = builder_begin();
    for (size_t i = 0; i < REPLAY_POLICIES; i++) {
        const struct replay_score *score = &scores[i];
        struct builder out = builder_begin();
        put_number(&out, "saved_jobs", score->saved.jobs);
        put_number(&out, "saved_core_seconds", score->saved.core_seconds);
        put_number(&out, "perhaps_saved_jobs", score->perhaps_saved.jobs);
        put_number(&out, "perhaps_saved_core_seconds", score->perhaps_saved.core_seconds);
        put_number(&out, "allocated_byte_seconds", score->allocated * MIB);
        put_number(&out, "freed_byte_seconds", (history->as_requested - score->allocated) * MIB);
        put_number(&out, "lowered_jobs", score->lowered);
        put_number(&out, "raised_jobs", score->raised);
        put_number(&out, "reruns", score->reruns);
        put_number(&out, "carried_reruns", score->carried);
        put_number(&out, "failure_reruns", score->failure_reruns);
        put(&all, POLICIES[i].key, builder_end(&out));
    }
    return builder_end(&all);
}

static json_t *totals_document(void) {
    struct builder out = builder_begin_document();
    put_number(&out, "records", replay.records);
    put_number(&out, "scored_jobs", history->scored);
    left_out_put(&out, &history->left_out);
    put_number(&out, "evaluated_requests", replay.evaluated);
    put_number(&out, "slot_requests", replay.taken_from_slot);
    put_number(&out, "htcondor_peaks", history->by_htcondor);
    put_number(&out, "lowered_jobs", headline->lowered);
    put_number(&out, "raised_jobs", headline->raised);
    put_number(&out, "reruns", headline->reruns);
    put_number(&out, "spared_jobs", headline->spared);
    put_number(&out, "used_byte_seconds", history->used * MIB);
    put_number(&out, "requested_byte_seconds", history->as_requested * MIB);
    put_number(&out, "learned_byte_seconds", headline->allocated * MIB);
    put_number(&out, "lost_jobs", history->lost_jobs);
    put_number(&out, "lost_core_seconds", history->lost_core_seconds);
    put_number(&out, "untimed_lost_jobs", history->untimed);
    put_number(&out, "unstopped_jobs", history->unstopped);
    put_number(&out, "lend_factor", replay.lend_factor);
    put_number(&out, "overcommit_factor", replay_overcommit_factor(history));
    put_number(&out, "requested_bytes_per_core",
               history->as_requested * MIB / history->core_seconds);
    put(&out, "policies", policies_entry(replay.as_numbers));
    put(&out, "policies_as_written", policies_entry(replay.as_written));
    return builder_end(&out);
}

static int compare_ids(const void *a, const void *b) {
    const struct sibling *first = a;
    const struct sibling *second = b;
    int order = ORDER(first->cluster, second->cluster);
    return order ? order : ORDER(first->proc, second->proc);
}

/* The jobs are printed one by one, since a document of a million would not fit in memory. */
static int print_json(struct siblings *set) {
    json_auto_t *totals = totals_document();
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

static bool read_history(void) {
    bool piped = text_equal(path, "-");
    FILE *file = piped ? stdin : fopen(path, "re");
    char problem[PROBLEM_SIZE];
    TEXT_COPY(problem, strerror(errno));
    bool whole = file && job_ads_read(file, replay_add, &replay, problem);
    if (!whole)
        log_line(LOG_ERR, "cannot read %s: %s", piped ? "standard input" : path, problem);
    if (file)
        fclose(file);
    return whole;
}

static int command_replay(void) {
    replay.max_request_mib = max_request_bytes / MIB;
    if (!read_history())
        return EXIT_FAILURE;
    if (!replay.records)
        log_line(LOG_WARNING, "there is no job in it: the history is empty, or printing it failed");
    if (!replay_run(&replay)) {
        log_line(LOG_ERR, "out of memory");
        return EXIT_FAILURE;
    }
    if (cli_json)
        return print_json(&replay.set);
    print_text();
    return EXIT_SUCCESS;
}

COMMAND(replay, TO_LOOK, FLAGS,
        "Show what the jobs in `condor_history -json` lost to memory, and what each policy saves.");
