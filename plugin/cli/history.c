#include "action/decision.h"
#include "cli/history_summary.h"
#include "schedd/resizer.h"

static bool printed_any, summary;
static struct filter filter;

/* The decisions of the daemon beside the schedd, which are shown in between the node's. */
static struct {
    json_t *entries;
    size_t shown;
} of_schedd;

static const struct flag FLAGS[] = {FILTER_FLAGS(filter), {"--summary", .on = &summary}, {0}};

static void print_text(const char *before, const json_t *entry, const char *key,
                       const char *after) {
    char shown[400];
    text_line(shown, sizeof shown, get_text(entry, key));
    if (shown[0])
        printf("%s%s%s", before, shown, after);
}

static void print_entry(const json_t *entry) {
    struct identity who = get_identity(entry);
    printed_any = true;
    printf("%s  ", cli_time(entry, "time").text);
    print_text("", entry, "action", get_flag(entry, "on_clear") ? " (on clear)" : "");
    if (get_flag(entry, "access_point") && identity_is_node(&who))
        fputs(" for the access point", stdout);
    else
        printf(" for %s", identity_describe(&who).text);
    if (get_count(entry, "jobs") > 1)
        printf(" and %.0f more", get_number(entry, "jobs") - 1);
    print_text(": ", entry, "outcome", "");
    print_text(" (", entry, "why", ")");
    putchar('\n');
    print_text("    because: ", entry, "reason", "\n");
    const char *lead = "    measured: ";
    for (enum value value = 0; value < VALUE_COUNT; value++) {
        double number = get_number(json_object_get(entry, "evidence"), value_name(value).text);
        if (isnan(number) || VALUES[value].unit != UNIT_BYTES)
            continue;
        printf("%s%s%s %s", lead, value_is_of_slot(value) ? "" : "node ", VALUES[value].name,
               show(number, UNIT_BYTES).text);
        lead = ", ";
    }
    if (lead[0] == ',')
        putchar('\n');
    if (!text_equal(get_text(entry, "output"), get_text(entry, "why")))
        print_text("    said: ", entry, "output", "\n");
}

/* As text, each entry is printed at once, since all of them would take much memory. */
static void show_entry(const json_t *entry, struct builder *builder) {
    if (summary)
        builder->failed |= !history_summary_add(entry, &filter);
    else if (cli_json)
        put_item(builder, "decisions", json_deep_copy(entry));
    else
        print_entry(entry);
}

static void show_schedd_until(double time, struct builder *builder) {
    for (const json_t *entry; (entry = json_array_get(of_schedd.entries, of_schedd.shown)) &&
                              !(get_number(entry, "time") > time);
         of_schedd.shown++)
        show_entry(entry, builder);
}

static void visit(const json_t *entry, void *builder) {
    if (!filter_keeps_entry(&filter, entry))
        return;
    show_schedd_until(fmax(get_number(entry, "time"), 0), builder);
    show_entry(entry, builder);
}

/* A line that version 0.1 wrote names no action, and has its sentence as the outcome. */
static void keep_of_schedd(const json_t *entry, void *builder) {
    if (!filter_keeps_entry(&filter, entry))
        return;
    struct builder copy = {json_deep_copy(entry), false};
    put_flag(&copy, "access_point", true);
    if (!get_text(entry, "action")[0])
        put_text(&copy, "action", "learn");
    ((struct builder *)builder)->failed |=
        json_array_append_new(of_schedd.entries, builder_end(&copy)) < 0;
}

/* Whoever names a state directory wants the journal in it. */
static bool read_schedd_journal(struct builder *builder) {
    char dir[DIR_SIZE] = "";
    struct condor condor = condor_as_caller();
    if (text_equal(paths_state_dir(), STATE_DIR))
        condor_file_setting(&condor, "LOG", dir, sizeof dir);
    of_schedd.entries = json_array();
    return dir[0] != '/' || cli_read_journal(dir, RESIZER_JOURNAL, keep_of_schedd, builder);
}

static void print_ending(const json_t *history) {
    if (summary)
        printed_any = history_summary_print(history);
    if (!printed_any && !journal_obstacle(paths_state_dir()))
        printf("Nothing %shas been decided here (%s/%s).\n",
               filter_is_set(&filter) ? "like that " : "", paths_state_dir(), DECISIONS_JOURNAL);
    if (get_flag(history, "paused"))
        printf("\nPaused until %s.\n", cli_pause_end(history).text);
}

static int command_history(void) {
    if (!filter_prepare(&filter))
        return EXIT_USAGE;
    const char *obstacle = journal_obstacle(paths_state_dir());
    bool incomplete = obstacle && journal_obstacle(paths_run_dir());
    if (obstacle)
        log_line(LOG_WARNING, "%s takes no entries (%s), so the latest decisions %s",
                 paths_state_dir(), obstacle,
                 incomplete ? "may be missing here: see collectd's log"
                            : "would be lost in a reboot");
    struct builder out = builder_begin_document();
    cli_put_pause(&out);
    put_flag(&out, "incomplete", incomplete);
    if (!summary)
        put_list(&out, "decisions");
    bool good = read_schedd_journal(&out);
    good &= cli_read_journal(paths_state_dir(), DECISIONS_JOURNAL, visit, &out);
    if (!journal_same_dir(paths_state_dir(), paths_run_dir()))
        good &= cli_read_journal(paths_run_dir(), DECISIONS_JOURNAL, visit, &out);
    show_schedd_until(INFINITY, &out);
    json_decref(of_schedd.entries);
    if (summary)
        history_summary_put(&out);
    if (good)
        return cli_show(&out, print_ending, EXIT_SUCCESS);
    json_decref(out.object);
    return EXIT_FAILURE;
}

COMMAND(history, TO_LOOK, FLAGS,
        "Show each decision to act, oldest first, with its evidence and outcome.\n"
        "      --summary gives the totals by action and owner instead.");
