#include "cli/cli.h"
#include "startd/cron.h"

static struct cron_options given;
static const char *stall = "auto";

static const struct flag FLAGS[] = {
    {"--follow", .on = &given.follow},
    {"--job-ads", .on = &given.job_ads},
    {"--nudge", "PROGRAM", .text = &given.nudge_program},
    {"--close-on-stall", "auto|never|TIME", .text = &stall},
    {0},
};

static int command_classad(void) {
    struct amount limit = {.number = NAN};
    bool never = text_equal(stall, "never");
    if (!never && !text_equal(stall, "auto") &&
        (!amount_parse(stall, UNIT_SECONDS, &limit) || limit.number <= 0)) {
        log_line(LOG_ERR, "--close-on-stall expects auto, never, or %s",
                 amount_expected(UNIT_SECONDS));
        return EXIT_USAGE;
    }
    given.on_stall = (struct stall_rule){limit.number, !never};
    cron_run(&given);
    return EXIT_SUCCESS;
}

COMMAND(classad, FOR_SCRIPTS, FLAGS, "Print the machine ad's attributes, for STARTD_CRON.");
