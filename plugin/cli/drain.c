#include "action/drain.h"
#include "cli/act.h"

static struct drain_request request;
static const char *max_share;

static const struct flag FLAGS[] = {
    {"--evict", .on = &request.evict},
    {"--max-share", "PERCENT%", .text = &max_share},
    {"--pool", "HOST", .text = &request.cap.collector},
    {0},
};

static void drain(void) {
    act_end_with(drain_start(&act.condor, &request));
}

static int command_drain(void) {
    struct amount share = {.number = NAN};
    if (max_share && (!amount_parse(max_share, UNIT_BYTES, &share) || !share.is_share ||
                      share.number < 0 || share.number > 1))
        return cli_bad_usage("--max-share expects a share from 0% to 100%", NULL);
    if (request.cap.collector && !request.cap.collector[0])
        return cli_bad_usage("--pool expects a collector's name", NULL);
    if (request.cap.collector && !max_share)
        return cli_bad_usage("--pool is for --max-share", NULL);
    request.cause = act_variable("SLOTMEM_REASON") ?: "by hand";
    request.cap.percent = 100 * share.number;
    request.cap.run_dir = paths_run_dir();
    act_run((struct act_steps){ON_NODE, "a drain", request.evict, .perform = drain});
}

COMMAND(drain, TO_STEER, FLAGS,
        "Start no new job, and let the running ones finish, or --evict them.");
