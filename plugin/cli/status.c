#include "action/exempt.h"
#include "action/mode.h"
#include "cli/table.h"
#include "startd/facts.h"
#include "store/snapshot.h"

enum { WATCH_SECONDS = 2, STARTD_TIMEOUT_SECONDS = 5 };
enum { BAR_CELLS = 10, OVER_CELLS = 5 };
static const double NEARLY_FULL = 0.9;

static struct {
    bool processes, watch, pool;
    const char *owner;
} given;

/* A directory that this user may not read would otherwise pass for an empty one. */
static bool can_read(const char *dir) {
    return access(dir, R_OK | X_OK) == 0 || errno == ENOENT;
}

static void put_actions(struct builder *out, const struct host *host) {
    enum actions_mode mode = actions_mode(paths_run_dir(), host->boot_id);
    put_text(out, "actions", mode == ACTIONS_UNKNOWN ? "" : ACTIONS_MODE_NAMES[mode]);
    json_auto_t *stored =
        document_load_for_boot(paths_run_dir(), SNAPSHOT_FILE, host->boot_id, false);
    char lending[160];
    text_line(lending, sizeof lending, mode == ACTIONS_UNKNOWN ? "" : get_text(stored, "lending"));
    put_text(out, "lending", mode == ACTIONS_NONE ? "nothing, as no action is on" : lending);
    text_line(lending, sizeof lending,
              mode == ACTIONS_UNKNOWN ? "" : get_text(stored, "overcommit"));
    put_text(out, "overcommit", lending);
    cli_put_pause(out);
    if (!can_read(paths_run_dir()) || !can_read(paths_state_dir()))
        put(out, "paused", json_null());
}

/* Whether a stalled collectd closes the gate is set in HTCondor's config, so it is unknown here. */
static void put_gate(struct builder *out) {
    struct admission now = facts_admission_now();
    bool closed = now.closed_by == CLOSED_BY_HAND || now.closed_by == CLOSED_BY_ACTION;
    bool open = now.closed_by == CLOSED_BY_NOBODY && can_read(paths_run_dir());
    put_text(out, "gate", closed ? "closed" : (open ? "open" : ""));
    put_text(out, "gate_reason", closed ? now.reason : "");
}

static void put_drain(struct builder *out, const struct sampler *sampler) {
    static const char *const NAMES[] = {
        [DRAINER_NOBODY] = "none", [DRAINER_SLOTMEM] = "slotmem", [DRAINER_OTHER] = "other"};
    struct drain drain = {DRAINER_NOBODY};
    struct condor condor;
    bool known = json_is_false(json_object_get(out->object, "htcondor"));
    if (!known && this_node_startd(&condor, sampler)) {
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

static struct shown size_of(const json_t *object, const char *key) {
    return show(get_number(object, key), UNIT_BYTES);
}

static void print_node(const json_t *node, const json_t *htcondor) {
    printf("Node   %s of RAM, %s available, %s of headroom\n", size_of(node, "total_bytes").text,
           size_of(node, "available_bytes").text, size_of(node, "headroom_bytes").text);
    if (!isnan(get_number(node, "limit_bytes")))
        printf("Limit  %s for all jobs together, on HTCondor's cgroup\n",
               size_of(node, "limit_bytes").text);
    printf("Held   jobs %s, leftover %s, other %s; zombie pressure %s; %s defunct\n",
           size_of(node, "jobs_used_bytes").text, size_of(node, "leftover_bytes").text,
           size_of(node, "other_bytes").text,
           show(get_number(node, "zombie_pressure"), UNIT_RATIO).text,
           show(get_number(node, "defunct_processes"), UNIT_NUMBER).text);
    double saved = get_number(node, "jobs_saved");
    double lost = get_number(node, "jobs_lost");
    if (get_number(node, "lent_bytes") > 0 || saved + lost > 0)
        printf("Loans  %s lent; %.0f jobs saved, %.0f lost for want of memory\n",
               size_of(node, "lent_bytes").text, saved, lost);
    if (!json_is_boolean(htcondor))
        puts("Slots  unknown: other users' processes cannot be listed");
    else if (json_is_false(htcondor))
        puts("Slots  no HTCondor startd runs here");
    else if (get_number(node, "startd_up") != 1)
        printf("Slots  %sthe startd does not answer%s\n", cli_tone(TONE_BAD), cli_tone(TONE_PLAIN));
    else
        printf("Slots  %s allocated, %s of that idle; %s unallocated, %s of that stranded\n",
               size_of(node, "allocated_bytes").text, size_of(node, "idle_bytes").text,
               size_of(node, "unallocated_bytes").text, size_of(node, "stranded_bytes").text);
}

static void print_state(const char *label, const char *state, const char *reason) {
    printf("%-6s %s%s%s%s%s\n", label, cli_tone(state[0] ? TONE_WARNING : TONE_PLAIN),
           state[0] ? state : "unknown", cli_tone(TONE_PLAIN), reason[0] ? ": " : "", reason);
}

/* The pause, the gate and the drain get no line while they are in their usual state. */
static void print_controls(const json_t *status) {
    const char *mode = get_text(status, "actions");
    if (text_equal(mode, "none"))
        mode = "no actions";
    printf("Mode   %s\n", mode[0] ? mode : "unknown");
    if (get_text(status, "lending")[0])
        printf("Lends  %s\n", get_text(status, "lending"));
    const json_t *node = json_object_get(status, "node");
    if (get_text(status, "overcommit")[0] || get_number(node, "opportunistic_slots") > 0)
        printf("Over   %s; %s using %s; %.1f core-hours gained, %.1f lost\n",
               cli_text(status, "overcommit").text,
               cli_count(node, "opportunistic_slots", "opportunistic job").text,
               size_of(node, "opportunistic_bytes").text,
               get_number(node, "core_seconds_gained") / 3600,
               get_number(node, "core_seconds_lost") / 3600);
    if (get_flag(status, "paused"))
        print_state("Paused", FORMAT("until %s", cli_pause_end(status).text), "");
    else if (json_is_null(json_object_get(status, "paused")))
        print_state("Paused", "", "");
    if (!text_equal(get_text(status, "gate"), "open"))
        print_state("Gate", get_text(status, "gate"), get_text(status, "gate_reason"));
    const char *drain = get_text(status, "drain");
    const char *reason = get_text(status, "drain_reason");
    const char *own_reason = text_after(reason, DRAIN_REASON_PREFIX);
    if (own_reason)
        print_state("Drain", "by slotmem", own_reason);
    else if (!text_equal(drain, "none"))
        print_state("Drain", text_equal(drain, "other") ? "by someone else" : drain, reason);
}

/* The bar fills up to the allocation, and gets a '!' for each fifth of that beyond it. */
static struct formatted bar_of(double ratio) {
    if (isnan(ratio))
        return (struct formatted){""};
    int filled = (int)round(fmin(fmax(ratio, 0), 1) * BAR_CELLS);
    int over = (int)ceil(fmin(fmax(ratio - 1, 0), 1) * OVER_CELLS);
    return text_formatted("[%.*s%.*s]%.*s %.0f%%", filled, "##########", BAR_CELLS - filled,
                          "..........", over, "!!!!!", ratio * 100);
}

static struct formatted remarks_on(const json_t *slot) {
    struct formatted out = {""};
    if (get_number(slot, "lent_bytes") > 0)
        TEXT_FORMAT(out.text, "lent %s", cli_mib(slot, "lent_bytes").text);
    if (get_flag(slot, "opportunistic"))
        TEXT_APPEND(out.text, "%sopportunistic", out.text[0] ? ", " : "");
    if (get_flag(slot, "starved"))
        TEXT_APPEND(out.text, "%sstarved", out.text[0] ? ", " : "");
    if (get_flag(slot, "oom_killed"))
        TEXT_APPEND(out.text, "%sOOM kill", out.text[0] ? ", " : "");
    return out;
}

/* In both tables, a process's PID and name stand under its job and its owner. */
static void add_processes(struct table *table, const json_t *job) {
    JSON_EACH (process, given.processes ? json_object_get(job, "processes") : NULL)
        TABLE_ROW(table, "", cli_count(process, "pid", NULL).text,
                  FORMAT("%s%s", cli_text(process, "name").text,
                         get_flag(process, "defunct") ? " <defunct>" : ""),
                  "", "", cli_mib(process, "used_bytes").text);
}

static void print_slots(json_t *slots) {
    enum { BAR = 7, REMARKS };
    struct table table = TABLE("SLOT", "JOB", "OWNER", ">REQUESTED", ">ALLOCATED", ">USED",
                               ">EXCEEDED", "(MiB)", "");
    JSON_EACH (slot, slots) {
        double ratio = get_number(slot, "used_ratio");
        TABLE_ROW(&table, cli_text(slot, "slot").text, cli_text(slot, "job").text,
                  cli_text(slot, "owner").text, cli_mib(slot, "requested_bytes").text,
                  cli_mib(slot, "allocated_bytes").text, cli_mib(slot, "used_bytes").text,
                  cli_mib(slot, "exceeded_bytes").text, bar_of(ratio).text, remarks_on(slot).text);
        enum tone within = ratio >= NEARLY_FULL ? TONE_WARNING : TONE_GOOD;
        if (!isnan(ratio))
            table_tone(&table, BAR, ratio > 1 ? TONE_BAD : within);
        if (get_flag(slot, "starved") || get_flag(slot, "oom_killed"))
            table_tone(&table, REMARKS, get_flag(slot, "oom_killed") ? TONE_BAD : TONE_WARNING);
        add_processes(&table, slot);
    }
    table_print(&table);
}

static void print_leftovers(json_t *leftovers) {
    struct table table = TABLE("SLOT", "JOB", "OWNER", "KIND", "PROOF", ">USED", "(MiB)");
    JSON_EACH (each, leftovers) {
        TABLE_ROW(&table, cli_text(each, "slot").text, cli_text(each, "job").text,
                  cli_text(each, "owner").text, cli_text(each, "kind").text,
                  get_flag(each, "proven") ? "proven" : "suspect",
                  cli_mib(each, "used_bytes").text);
        add_processes(&table, each);
    }
    table_print(&table);
}

static void print_status(const json_t *snapshot) {
    if (given.watch)
        fputs(cli_is_screen() ? "\033[H\033[J" : "\n", stdout);
    json_t *slots = json_object_get(snapshot, "slots");
    json_t *leftovers = json_object_get(snapshot, "leftovers");
    const json_t *htcondor = json_object_get(snapshot, "htcondor");
    print_node(json_object_get(snapshot, "node"), htcondor);
    print_controls(snapshot);
    if (json_array_size(slots)) {
        putchar('\n');
        print_slots(slots);
    } else if (json_is_true(htcondor)) {
        printf("\nNo job%s is running.\n", given.owner ? " of that owner" : "");
    }
    if (json_array_size(leftovers)) {
        printf("\n%sLeftovers%s\n", cli_tone(TONE_WARNING), cli_tone(TONE_PLAIN));
        print_leftovers(leftovers);
    }
}

static const struct flag FLAGS[] = {
    {"--processes", .on = &given.processes},
    {"--owner", "NAME", .text = &given.owner},
    {"--pool", .on = &given.pool},
    {"--watch", .on = &given.watch},
    {0},
};

static int command_status(void) {
    if (given.owner && !given.owner[0])
        return cli_bad_usage("--owner expects a name", NULL);
    if (given.pool && (given.owner || given.processes || given.watch))
        return cli_bad_usage("--pool goes with no flag but --json", NULL);
    if (given.pool)
        return status_pool();
    cli_json_lines = given.watch;
    for (bool warned = false;; clock_pause(WATCH_SECONDS)) {
        struct sampler *sampler = this_node_sampler();
        struct builder out = {.object = this_node_snapshot(sampler)};
        put_actions(&out, &sampler->host);
        put_gate(&out);
        put_drain(&out, sampler);
        put_text(&out, "only_owner", given.owner ? given.owner : "");
        keep_owner(json_object_get(out.object, "slots"));
        keep_owner(json_object_get(out.object, "owners"));
        keep_owner(json_object_get(out.object, "leftovers"));
        if (given.processes && !sampler->host.can_inspect)
            LOG_ONCE(&warned, LOG_WARNING, "only root is shown the processes");
        int status = cli_show(&out, print_status, EXIT_SUCCESS);
        if (status || !given.watch || fflush(stdout) != 0)
            return status;
    }
}

COMMAND(status, TO_LOOK, FLAGS,
        "Show the node, each slot, and what ended jobs have left; or the pool's troubled nodes.");
