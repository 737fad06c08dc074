#include "action/pause.h"
#include "action/decision.h"
#include "base/clock.h"
#include "base/log.h"
#include "base/text.h"
#include "cli/cli.h"
#include "store/journal.h"

#include <math.h>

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

static double seconds = INFINITY;

static const struct flag FLAGS[] = {
    {NULL, "DURATION", .seconds = &seconds, .positive = true, .max = 366 * 86400, .optional = true,
     .rest = true},
    {0},
};

static int command_pause(void) {
    if (!pause_begin(cli_state_dir(), clock_wall() + seconds))
        return EXIT_FAILURE;
    char what[128];
    TEXT_FORMAT(what, "No action starts %s%s. What is in force stays in force.",
                isfinite(seconds) ? "for " : "until slotmem resume",
                isfinite(seconds) ? show(seconds, UNIT_SECONDS).text : "");
    return announce("pause", what);
}

static int command_resume(void) {
    bool paused = pause_is_on(cli_state_dir());
    if (!pause_lift(cli_state_dir()))
        return EXIT_FAILURE;
    if (paused)
        return announce("resume", "Actions run again.");
    puts("slotmem was not paused.");
    return EXIT_SUCCESS;
}

COMMAND(pause, TO_STEER, FLAGS,
        "Leave this node as it is: start no action and undo none. Measuring goes on.");
COMMAND(resume, TO_STEER, NULL, "End a pause.");
