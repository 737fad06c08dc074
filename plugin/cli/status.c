#include "base/clock.h"
#include "base/log.h"
#include "base/text.h"
#include "cli/cli.h"
#include "store/snapshot.h"

/* collectd's latest snapshot, while it keeps that up to date. */
static json_t *from_collectd(const struct sampler *sampler) {
    json_t *snapshot =
        document_load_for_boot(cli_run_folder(), SNAPSHOT_FILE, sampler->boot_id, false);
    if (clock_uptime() - get_number(snapshot, "uptime") <= 2 * get_number(snapshot, "interval") + 2)
        return snapshot;
    json_decref(snapshot);
    return NULL;
}

static json_t *measure(struct sampler *sampler) {
    sampler_run_to_rest(sampler);
    struct builder out = snapshot_begin(sampler, sampler->can_inspect);
    return builder_end(&out);
}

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
    json_t *snapshot = sampler.can_inspect ? NULL : from_collectd(&sampler);
    if (!snapshot)
        snapshot = measure(&sampler);
    if (processes && !sampler.can_inspect)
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
