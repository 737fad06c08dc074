#include "base/log.h"
#include "base/text.h"
#include "cli/look.h"

static int command_status(int count, char **arguments) {
    bool json = false;
    bool processes = false;
    for (int i = 0; i < count; i++) {
        if (text_equal(arguments[i], "--json"))
            json = true;
        else if (text_equal(arguments[i], "--processes"))
            processes = true;
        else
            return cli_bad_argument("status", arguments[i]);
    }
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
    if (json)
        return cli_print_json(snapshot);
    status_print(snapshot, processes);
    json_decref(snapshot);
    return EXIT_SUCCESS;
}

COMMAND(status, TO_LOOK, "[--processes] [--json]",
        "Show the node, each slot, and what ended jobs have left.");
