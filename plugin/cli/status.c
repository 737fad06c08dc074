#include "base/log.h"
#include "base/text.h"
#include "cli/look.h"

static bool processes;

static const struct flag FLAGS[] = {
    {"--processes", .on = &processes},
    {0},
};

static int command_status(void) {
    struct sampler sampler;
    if (!cli_open_sampler(&sampler))
        return EXIT_FAILURE;
    json_t *snapshot = cli_snapshot(&sampler);
    if (processes && !sampler.host.can_inspect)
        log_line(LOG_WARNING, "only root is shown the processes");
    sampler_close(&sampler);
    if (!snapshot) {
        log_line(LOG_ERR, "out of memory");
        return EXIT_FAILURE;
    }
    if (cli_json)
        return cli_print_json(snapshot);
    status_print(snapshot, processes);
    json_decref(snapshot);
    return EXIT_SUCCESS;
}

COMMAND(status, TO_LOOK, FLAGS, "Show the node, each slot, and what ended jobs have left.");
