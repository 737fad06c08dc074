/* systemd's part of `slotmem setup`, and making the daemons take up their new files. */
#include "base/child.h"
#include "base/trust.h"
#include "setup/setup.h"
#include "store/tags.h"

#define UNIT_DIR "/etc/systemd/system/collectd.service.d"

enum { MAX_WORDS = 16, OUTPUT_LIMIT = 1 << 16, TIMEOUT_SECONDS = 180 };

char *setup_run(const char *const *words) {
    const char *line[MAX_WORDS] = {"/usr/bin/env", "PATH=" SCRIPT_PATH, "LC_ALL=C"};
    char command[512] = "";
    for (size_t count = 3; *words && count < MAX_WORDS - 1; count++) {
        TEXT_APPEND(command, "%s%s", command[0] ? " " : "", *words);
        line[count] = *words++;
    }
    struct child_result result = child_run(
        &(struct child_request){(char *const *)line, environ, TIMEOUT_SECONDS, OUTPUT_LIMIT});
    if (child_succeeded(&result))
        return result.output ? result.output : strdup("");
    char said[700] = "";
    child_describe(&result, TIMEOUT_SECONDS, said, sizeof said);
    for (char *rest = result.output, *each; result.output && (each = text_split(&rest, '\n'));)
        if (!strstr(each, "successfully loaded"))
            TEXT_APPEND(said, "\n  %s", each);
    setup_fail("`%s` failed, with %s", command, said);
    free(result.output);
    return NULL;
}

static bool succeeds(char *output) {
    bool succeeded = output;
    free(output);
    return succeeded;
}

bool setup_has_systemd(void) {
    return !setup.root[0] && access("/run/systemd/system", F_OK) == 0;
}

/* A drop-in of that name which the admin has put there stays, and serves. */
static void plan_drop_in(const char *name) {
    struct formatted path = text_formatted(UNIT_DIR "/%s", name);
    AUTO_FREE char *text = setup_read_shipped(FORMAT("systemd/%s", name));
    const char *section = text ? strstr(text, "\n[") : NULL;
    if (section && (!setup_exists(path.text) || setup_is_ours(path.text)))
        setup_want(path.text, FORMAT(SETUP_HEADER "%s", section));
}

/* The capabilities add to a unit that has a bound, and would take the others from one without. */
void setup_plan_systemd(void) {
    plan_drop_in("slotmem-memory.conf");
    AUTO_FREE char *bound =
        setup_has_systemd()
            ? SETUP_RUN("systemctl", "show", "--property=CapabilityBoundingSet", "collectd")
            : NULL;
    if (setup_is_ours(UNIT_DIR "/slotmem.conf") ||
        (bound && text_after(bound, "CapabilityBoundingSet=") && !strstr(bound, "cap_sys_ptrace")))
        plan_drop_in("slotmem.conf");
}

bool setup_restart_collectd(void) {
    return succeeds(SETUP_RUN("systemctl", "daemon-reload")) &&
           succeeds(SETUP_RUN("systemctl", setup_has_node_policy() ? "restart" : "try-restart",
                              "collectd"));
}

bool setup_reconfigure_condor(void) {
    struct condor condor = condor_find_tools("", -1);
    bool done = false;
    AUTO_FREE char *said = condor_run(&condor, CONDOR_WORDS("../sbin/condor_reconfig"), &done);
    if (done)
        setup_note("HTCondor has been told to read its config.\n");
    else if (said && (strstr(said, "Can't find address") || strstr(said, "Can't connect")))
        setup_note("HTCondor's master does not answer. It reads the config when it starts.\n");
    else
        return setup_fail("%s", condor.problem);
    return true;
}

/* One pass of the daemon, under the new config, restores what that no longer asks for. */
bool setup_give_requests_back(void) {
    struct condor condor = condor_as_caller();
    return succeeds(CONDOR_RUN(&condor, FORMAT("%s/bin/slotmem", paths_prefix()), "learn",
                               "--restore")) ||
           setup_fail(
               "lowered jobs cannot be given their requests back, which needs the schedd: %s",
               condor.problem);
}

bool setup_stop_lending(void) {
    return access(paths_run_dir(), F_OK) < 0 ||
           succeeds(SETUP_RUN(FORMAT("%s/bin/slotmem", paths_prefix()), "grow", "--at-start",
                              "--factor", "1"));
}

/* With no policy to call it back, a loan could cost another job its memory. */
bool setup_check_no_loans(void) {
    struct sampler *sampler = this_node_sampler();
    sampler->startd.said_silent = true;
    json_auto_t *snapshot = this_node_snapshot(sampler);
    JSON_EACH (slot, json_object_get(snapshot, "slots")) {
        struct identity who = get_identity(slot);
        json_auto_t *loan =
            tag_load((struct tags){paths_run_dir(), sampler->host.boot_id}, TAG_LOAN, &who);
        if (loan && (get_number(slot, "lent_bytes") > 0 || get_number(slot, "exceeded_bytes") > 0))
            return setup_fail("job %s is on a loan. `slotmem setup --policy elastic` ends new "
                              "loans. Try again when the job has ended, or `slotmem requeue` it.",
                              cli_text(slot, "job").text);
    }
    return true;
}

/* Once their actions are gone nothing else undoes these. Without slotmem's terms, its drain would
 * also evict every job. */
bool setup_reopen_node(void) {
    struct sampler *sampler = this_node_sampler();
    sampler->startd.said_silent = true;
    sampler_run_to_rest(sampler);
    struct condor condor;
    struct drain drain;
    struct formatted program = text_formatted("%s/bin/slotmem", paths_prefix());
    bool answers = this_node_startd(&condor, sampler) && drain_read(&condor, &drain);
    if (!answers && sampler->startd.pid)
        return setup_fail("the startd does not say whether it drains: %s", condor.problem);
    if (answers && drain.by == DRAINER_SLOTMEM) {
        if (!succeeds(SETUP_RUN(program.text, "undrain")))
            return false;
        setup_note("slotmem's drain is cancelled.\n");
    }
    return access(paths_run_dir(), F_OK) < 0 ||
           succeeds(SETUP_RUN("SLOTMEM_ACTION=close", program.text, "gate", "open"));
}
