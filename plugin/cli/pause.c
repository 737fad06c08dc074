#include "cli/pause.h"

#include "action/pause.h"

int pause_announce(const char *action, const struct decision *decision) {
    /* What is wrong with either directory has been logged by now. */
    struct decision_journal journal = {paths_run_dir(), paths_state_dir(), true, true, 0};
    decision_note(&journal, action, "by hand", decision);
    if (journal.lost)
        log_line(LOG_WARNING, "there is no room for this in `slotmem history`");
    puts(decision->output);
    return EXIT_SUCCESS;
}

static double seconds = INFINITY;

static const struct flag FLAGS[] = {
    {NULL, "DURATION", .seconds = &seconds, .positive = true, .max = 366 * 86400, .optional = true,
     .rest = true},
    {0},
};

static int command_pause(void) {
    double end = clock_wall() + seconds;
    enum pause_kind kind = pause_begin(paths_run_dir(), paths_state_dir(), end);
    if (kind == PAUSE_FAILED) {
        log_line(LOG_ERR, "slotmem is not paused. Stopping collectd also stops every action.");
        return EXIT_FAILURE;
    }
    /* The pause may have to do without an end, or an earlier one may last longer. */
    double left = seconds + round(fmax(pause_end(paths_run_dir(), paths_state_dir()) - end, 0));
    struct decision done = {.outcome = OUTCOME_DONE};
    TEXT_FORMAT(done.output, "No action starts %s%s. What is in force stays in force.%s",
                isfinite(left) ? "for " : "until slotmem resume",
                isfinite(left) ? show(left, UNIT_SECONDS).text : "",
                kind == PAUSE_UNTIL_REBOOT ? " This pause will not outlast a reboot." : "");
    return pause_announce("pause", &done);
}

COMMAND(pause, TO_STEER, FLAGS,
        "Leave this machine's jobs as they are: start no action and undo none. Measuring goes on.");
