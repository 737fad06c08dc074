#include "action/decision.h"
#include "action/pause.h"
#include "cli/cli.h"
#include "store/journal.h"

#include <time.h>

static struct shown local_time(double seconds) {
    struct shown out = {"?"};
    struct tm parts;
    if (seconds >= 0 && seconds < 1e11 && localtime_r(&(time_t){(time_t)seconds}, &parts))
        strftime(out.text, sizeof out.text, "%F %T", &parts);
    return out;
}

static void print_text(const char *before, const json_t *entry, const char *key,
                       const char *after) {
    char shown[400];
    text_line(shown, sizeof shown, get_text(entry, key));
    if (shown[0])
        printf("%s%s%s", before, shown, after);
}

static void print_entry(const json_t *entry, void *count) {
    struct identity who = get_identity(entry);
    ++*(size_t *)count;
    printf("%s  ", local_time(get_number(entry, "time")).text);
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

static void add_entry(const json_t *entry, void *builder) {
    put_item(builder, "decisions", json_deep_copy(entry));
}

static bool read_part(const char *dir, journal_visitor *visit, void *context) {
    int damaged = journal_read(dir, DECISIONS_JOURNAL, visit, context);
    if (damaged > 0)
        log_line(LOG_WARNING, "passed over %d damaged lines of the journal", damaged);
    if (damaged < 0)
        log_line(LOG_ERR, "cannot read %s/%s: %s", dir, DECISIONS_JOURNAL, file_problem(damaged));
    return damaged >= 0;
}

static bool read_journal(journal_visitor *visit, void *context) {
    bool good = read_part(cli_state_dir(), visit, context);
    return (journal_same_dir(cli_state_dir(), cli_run_dir()) ||
            read_part(cli_run_dir(), visit, context)) &&
           good;
}

static int command_history(void) {
    double until = pause_end(cli_run_dir(), cli_state_dir());
    bool paused = until > clock_wall();
    const char *obstacle = journal_obstacle(cli_state_dir());
    bool incomplete = obstacle && journal_obstacle(cli_run_dir());
    if (obstacle)
        log_line(LOG_WARNING, "%s takes no entries (%s), so the latest decisions %s",
                 cli_state_dir(), obstacle,
                 incomplete ? "may be missing here: see collectd's log"
                            : "would be lost in a reboot");
    if (cli_json) {
        struct builder out = builder_begin_document();
        put_flag(&out, "paused", paused);
        put_number(&out, "paused_until", paused ? ceil(until) : NAN);
        put_flag(&out, "incomplete", incomplete);
        put_list(&out, "decisions");
        bool good = read_journal(add_entry, &out);
        json_auto_t *document = builder_end(&out);
        return good ? cli_print_json(json_incref(document)) : EXIT_FAILURE;
    }
    size_t entries = 0;
    if (!read_journal(print_entry, &entries))
        return EXIT_FAILURE;
    if (!entries && !obstacle)
        printf("Nothing has been decided here (%s/%s).\n", cli_state_dir(), DECISIONS_JOURNAL);
    if (paused)
        printf("\nPaused until %s.\n", isinf(until) ? "slotmem resume" : local_time(until).text);
    return EXIT_SUCCESS;
}

COMMAND(history, TO_LOOK, NULL,
        "Show each decision to act, oldest first, with its evidence and outcome.");
