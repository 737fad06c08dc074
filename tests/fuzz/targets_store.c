#include "account/programs.h"
#include "account/totals.h"
#include "action/engine.h"
#include "action/pause.h"
#include "base/clock.h"
#include "base/file.h"
#include "fuzz.h"
#include "linux/node.h"
#include "store/gate.h"
#include "store/journal.h"
#include "store/snapshot.h"
#include "store/state.h"

#include <fcntl.h>
#include <math.h>
#include <string.h>

static const struct alert_rules RULES = {
    .at = {{.name = "exceeded", .at = {{.value = SLOT_USED_RATIO}}, .count = 1},
           {.name = "clogged", .at = {{.value = NODE_LEFTOVER}}, .count = 1}},
    .count = 2};

static void require_identity(const struct identity *who) {
    REQUIRE_LABEL(who->slot);
    REQUIRE_LABEL(who->name);
    REQUIRE_LABEL(who->owner);
    REQUIRE_LABEL(who->job_id);
    REQUIRE_LABEL(who->global_job_id);
    REQUIRE(who->starter >= 0);
}

/* Whatever was restored must be fit to compute with, to show and to store again. */
TARGET(state) {
    struct sampler sampler = {.options = SAMPLER_DEFAULTS,
                              .host = {"", -1, "boot"},
                              .oom.log = -1,
                              .oom_kills.watch.log = -1};
    struct ledger *ledger = &sampler.ledger;
    node_open();
    state_restore(&sampler, &RULES, fuzz_file(STATE_FILE, text, length), false);
    VEC_EACH (job, &ledger->jobs) {
        require_identity(&job->subject.who);
        REQUIRE(ledger_job(ledger, job->serial) == job);
    }
    ledger->processes_known = ledger->leftovers_known = true;
    totals_gather(ledger);
    totals_gather_segments(ledger);
    REQUIRE(totals_compute(ledger, sampler.options.reserve) == 0 && programs_compute(ledger) == 0);
    struct builder builder = snapshot_begin(&sampler, true);
    sampler.oom_kills.known = true;
    snapshot_put_oom_kills(&builder, &sampler.oom_kills);
    json_auto_t *snapshot = builder_end(&builder);
    json_auto_t *state = state_document(&sampler, &RULES);
    REQUIRE(snapshot && state);
    bool any = ledger->jobs.count;
    sampler_close(&sampler);
    return any;
}

TARGET(actions) {
    static const struct policy POLICY = {
        .at = {{"vacate", .on = {{{"exceeded", .rule = &RULES.at[0]}}, 1}, VALUE_COUNT},
               {"drain", .on = {{{"clogged", .rule = &RULES.at[1]}}, 1}, VALUE_COUNT}},
        .count = 2};
    const char *dir = fuzz_file("actions.json", text, length);
    struct engine engine = {
        {.policy = &POLICY}, {dir, .state_dir = dir}, clock_uptime, .boot_id = "boot"};
    engine_restore(&engine);
    VEC_EACH (incident, &engine.situation.incidents) {
        require_identity(&incident->who);
        REQUIRE(incident->action == &POLICY.at[0] || incident->action == &POLICY.at[1]);
    }
    bool any = engine.situation.incidents.count;
    engine_stop(&engine, 0);
    return any;
}

static void visit(const json_t *entry, void *any) {
    struct identity who = get_identity(entry);
    require_identity(&who);
    *(bool *)any = true;
}

TARGET(journal) {
    bool any = false;
    REQUIRE(journal_read(fuzz_file(JOBS_JOURNAL, text, length), JOBS_JOURNAL, visit, &any) >= 0);
    return any;
}

/* The input is what follows the boot id, which must be this machine's. */
TARGET(gate) {
    char boot_id[40];
    TEXT_COPY(boot_id, node_boot_id("").text);
    AUTO_FREE char *whole = NULL;
    REQUIRE(asprintf(&whole, "{\"boot_id\":\"%s\",%s", boot_id, text) > 0);
    struct gate gate = gate_read(fuzz_file("gate.short.json", whole, strlen(whole)));
    for (const char *at = gate.reason; *at; at++)
        REQUIRE(*at >= ' ' && *at <= '~' && !strchr("\"\\$", *at));
    return gate.closers;
}

/* Only a file that can be read ends a pause. */
TARGET(pause) {
    const char *dir = fuzz_file("pause.json", text, length);
    double end = pause_end(dir, dir);
    REQUIRE(!isnan(end));
    return isfinite(end);
}
