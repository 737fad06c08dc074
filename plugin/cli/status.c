#include "action/exempt.h"
#include "action/mode.h"
#include "action/pause.h"
#include "cli/classad.h"
#include "cli/look.h"
#include "condor/drain.h"

enum { WATCH_SECONDS = 2, STARTD_TIMEOUT_SECONDS = 5 };

static struct {
    bool processes, watch;
    const char *owner;
} given;

/* A directory that this user may not read would otherwise pass for an empty one. */
static bool can_read(const char *dir) {
    return access(dir, R_OK | X_OK) == 0 || errno == ENOENT;
}

static void put_actions(struct builder *out, const struct host *host) {
    enum actions_mode mode = actions_mode(cli_run_dir(), host->boot_id);
    put_text(out, "actions", mode == ACTIONS_UNKNOWN ? "" : ACTIONS_MODE_NAMES[mode]);
    double until = pause_end(cli_run_dir(), cli_state_dir());
    bool paused = until > clock_wall();
    bool known = can_read(cli_run_dir()) && can_read(cli_state_dir());
    put(out, "paused", known ? json_boolean(paused) : json_null());
    put_number(out, "paused_until", paused ? ceil(until) : NAN);
}

/* Whether a stalled collectd closes the gate is set in HTCondor's config, so it is unknown here. */
static void put_gate(struct builder *out) {
    struct ad_facts facts = {.stall_limit = NAN, .stall_closes = true};
    classad_learn(&facts, clock_uptime());
    json_decref(facts.snapshot);
    bool open = facts.healthy && can_read(cli_run_dir());
    put_text(out, "gate", facts.gate.holders ? "closed" : open ? "open" : "");
    put_text(out, "gate_reason", facts.gate.reason);
}

static void put_drain(struct builder *out, const struct sampler *sampler) {
    static const char *const NAMES[] = {
        [DRAINER_NOBODY] = "none", [DRAINER_SLOTMEM] = "slotmem", [DRAINER_OTHER] = "other"};
    struct drain drain = {DRAINER_NOBODY};
    struct condor condor;
    bool known = json_is_false(json_object_get(out->object, "htcondor"));
    if (!known && cli_open_startd(&condor, sampler)) {
        condor.timeout_seconds = STARTD_TIMEOUT_SECONDS;
        known = drain_read(&condor, &drain);
    }
    put_text(out, "drain", known ? NAMES[drain.by] : "");
    put_text(out, "drain_reason", known && drain.by != DRAINER_NOBODY ? drain.reason : "");
}

/* Owners match as they do in ExemptOwner. A row stays unless it is known to be another owner's. */
static void keep_owner(json_t *rows) {
    struct exemptions wanted = {0};
    TEXT_COPY(wanted.owners, given.owner ? given.owner : "*");
    for (size_t i = json_array_size(rows); i--;) {
        struct identity who = get_identity(json_array_get(rows, i));
        if (exemption_of(&wanted, &who) == EXEMPT_NO)
            json_array_remove(rows, i);
    }
}

static json_t *status_document(struct sampler *sampler) {
    struct builder out = {.object = cli_snapshot(sampler)};
    put_actions(&out, &sampler->host);
    put_gate(&out);
    put_drain(&out, sampler);
    put_text(&out, "only_owner", given.owner ? given.owner : "");
    keep_owner(json_object_get(out.object, "slots"));
    keep_owner(json_object_get(out.object, "owners"));
    keep_owner(json_object_get(out.object, "leftovers"));
    return builder_end(&out);
}

static void print_text(const json_t *status) {
    if (given.watch)
        fputs(cli_is_screen() ? "\033[H\033[J" : "\n", stdout);
    status_print(status, given.processes);
}

static const struct flag FLAGS[] = {
    {"--processes", .on = &given.processes},
    {"--owner", "NAME", .text = &given.owner},
    {"--watch", .on = &given.watch},
    {0},
};

static int command_status(void) {
    if (given.owner && !given.owner[0])
        return cli_bad_usage("--owner expects a name", NULL);
    cli_json_lines = given.watch;
    for (bool warned = false;; clock_pause(WATCH_SECONDS)) {
        struct sampler sampler;
        if (!cli_open_sampler(&sampler))
            return EXIT_FAILURE;
        json_t *document = status_document(&sampler);
        if (given.processes && !sampler.host.can_inspect)
            LOG_ONCE(&warned, LOG_WARNING, "only root is shown the processes");
        sampler_close(&sampler);
        int status = cli_show(document, print_text, EXIT_SUCCESS);
        if (status || !given.watch || fflush(stdout) != 0)
            return status;
    }
}

COMMAND(status, TO_LOOK, FLAGS, "Show the node, each slot, and what ended jobs have left.");
