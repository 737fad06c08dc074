#include "action/decision.h"
#include "cli/filter.h"

static bool printed_any;
static struct filter filter;

static const struct flag FLAGS[] = {FILTER_FLAGS(filter), {0}};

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
    printf(" for %s", identity_describe(&who).text);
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
static void visit(const json_t *entry, void *builder) {
    if (!filter_keeps_entry(&filter, entry))
        return;
    if (cli_json)
        put_item(builder, "decisions", json_deep_copy(entry));
    else
        print_entry(entry);
}

static void print_ending(const json_t *history) {
    if (!printed_any && !journal_obstacle(cli_state_dir()))
        printf("Nothing %shas been decided here (%s/%s).\n",
               filter_is_set(&filter) ? "like that " : "", cli_state_dir(), DECISIONS_JOURNAL);
    if (get_flag(history, "paused"))
        printf("\nPaused until %s.\n", cli_pause_end(history).text);
}

static int command_history(void) {
    if (!filter_prepare(&filter))
        return EXIT_USAGE;
    const char *obstacle = journal_obstacle(cli_state_dir());
    bool incomplete = obstacle && journal_obstacle(cli_run_dir());
    if (obstacle)
        log_line(LOG_WARNING, "%s takes no entries (%s), so the latest decisions %s",
                 cli_state_dir(), obstacle,
                 incomplete ? "may be missing here: see collectd's log"
                            : "would be lost in a reboot");
    struct builder out = builder_begin_document();
    cli_put_pause(&out);
    put_flag(&out, "incomplete", incomplete);
    put_list(&out, "decisions");
    bool good = cli_read_journal(cli_state_dir(), DECISIONS_JOURNAL, visit, &out);
    if (!journal_same_dir(cli_state_dir(), cli_run_dir()))
        good &= cli_read_journal(cli_run_dir(), DECISIONS_JOURNAL, visit, &out);
    if (good)
        return cli_show(&out, print_ending, EXIT_SUCCESS);
    json_decref(out.object);
    return EXIT_FAILURE;
}

COMMAND(history, TO_LOOK, FLAGS,
        "Show each decision to act, oldest first, with its evidence and outcome.");
