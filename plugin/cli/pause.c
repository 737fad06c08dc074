#include "action/pause.h"
#include "action/decision.h"
#include "base/clock.h"
#include "base/log.h"
#include "base/text.h"
#include "cli/cli.h"
#include "store/journal.h"

#include <math.h>

static const double LONGEST_SECONDS = 366 * 86400;

static int announce(const char *action, const char *what) {
    struct builder out = builder_begin_document();
    put_number(&out, "time", floor(clock_wall()));
    put_text(&out, "action", action);
    put_text(&out, "reason", "by hand");
    put_text(&out, "outcome", "done");
    put_text(&out, "output", what);
    journal_append(cli_state_dir(), DECISIONS_JOURNAL, builder_end(&out), true, &(bool){false});
    puts(what);
    return EXIT_SUCCESS;
}

static int command_pause(int count, char **arguments) {
    struct amount length = {.number = INFINITY};
    if (count > 1)
        return cli_bad_argument("pause", arguments[1]);
    if (count && (!amount_parse(arguments[0], UNIT_SECONDS, &length) || length.is_share ||
                  length.number <= 0 || length.number > LONGEST_SECONDS)) {
        log_line(LOG_ERR, "DURATION is a time above 0 and up to a year, such as 90s, 30m or 2h");
        return cli_bad_argument("pause", arguments[0]);
    }
    if (!pause_begin(cli_state_dir(), clock_wall() + length.number))
        return EXIT_FAILURE;
    char what[128];
    TEXT_FORMAT(what, "No action starts %s%s. What is in force stays in force.",
                count ? "for " : "until slotmem resume",
                count ? show(length.number, UNIT_SECONDS).text : "");
    return announce("pause", what);
}

static int command_resume(int count, char **arguments) {
    if (count)
        return cli_bad_argument("resume", arguments[0]);
    bool paused = pause_is_on(cli_state_dir());
    if (!pause_lift(cli_state_dir()))
        return EXIT_FAILURE;
    if (paused)
        return announce("resume", "Actions run again.");
    puts("slotmem was not paused.");
    return EXIT_SUCCESS;
}

COMMAND(pause, TO_STEER, "[DURATION]",
        "Leave this node as it is: start no action and undo none. Measuring goes on.");
COMMAND(resume, TO_STEER, "", "End a pause.");
