#include "action/script.h"

#include "base/child.h"
#include "base/system.h"
#include "base/task.h"
#include "base/trust.h"

#include <envz.h>

enum { MAX_VARIABLES = 32, OUTPUT_LIMIT = 8192, MAX_LOGGED_LINES = 20 };

struct run {
    const struct action *action;
    char *const *command;
    char *environment; /* It is an envz vector. */
    size_t environment_size;
    int trust_error;
    char why_untrusted[FAULT_SIZE];
    struct child_result result;
};

static struct shown whole(double number) {
    struct shown out = {""};
    if (!isnan(number))
        TEXT_FORMAT(out.text, "%.0f", number);
    return out;
}

static void run_script(void *data) {
    struct run *run = data;
    char *environment[MAX_VARIABLES + 1];
    argz_extract(run->environment, run->environment_size, environment);
    /* What could not be undone is not done, so Exec needs both scripts. */
    const char *const needed[] = {run->command[0], run->action->exec_on_clear[0]};
    for (size_t i = 0; i < COUNT_OF(needed) && needed[i] && !run->trust_error; i++)
        run->trust_error = trust_program(needed[i], run->why_untrusted, sizeof run->why_untrusted);
    if (!run->trust_error)
        run->result = child_run(&(struct child_request){
            run->command, environment, run->action->timeout_seconds, OUTPUT_LIMIT});
}

static void free_run(void *data) {
    struct run *run = data;
    free(run->environment);
    free(run->result.output);
    free(run);
}

struct task *script_start(const struct incident *incident, const struct subject *subject,
                          const char *run_dir, const char *state_dir) {
    const struct action *action = incident->action;
    const struct identity *who = &subject->who;
    const struct shown numbers[] = {
        whole(who->starter ? (double)who->starter : NAN), whole(subject->value[SLOT_USED]),
        whole(subject->value[SLOT_PEAK]), whole(subject->value[SLOT_ALLOCATED])};
    const char *const variables[MAX_VARIABLES][2] = {
        {"PATH", SCRIPT_PATH},
        {"LC_ALL", "C"},
        {"CONDOR_CONFIG", getenv("CONDOR_CONFIG")},
        {"SLOTMEM_ACTION", action->name},
        {"SLOTMEM_ALERT", incident_cause(incident)->name},
        {"SLOTMEM_SLOT", who->name},
        {"SLOTMEM_JOB", who->job_id},
        {"SLOTMEM_GLOBAL_JOB_ID", who->global_job_id},
        {"SLOTMEM_OWNER", who->owner},
        {"SLOTMEM_STARTER_PID", numbers[0].text},
        {"SLOTMEM_USED_BYTES", numbers[1].text},
        {"SLOTMEM_PEAK_BYTES", numbers[2].text},
        {"SLOTMEM_ALLOCATED_BYTES", numbers[3].text},
        {"SLOTMEM_REASON", incident->reason},
        {"SLOTMEM_FORECAST", incident_uses(incident, SLOT_TO_LIMIT) ? "1" : ""},
        {"SLOTMEM_RUN_DIR", run_dir},
        {"SLOTMEM_STATE_DIR", state_dir},
        {EXEMPT_OWNERS_VARIABLE, action->exempt.owners},
        {EXEMPT_SLOTS_VARIABLE, action->exempt.slots},
    };
    struct run *run = calloc(1, sizeof *run);
    if (!run)
        return NULL;
    run->action = action;
    run->command = incident->clearing ? action->exec_on_clear : action->exec;
    for (size_t i = 0; i < MAX_VARIABLES; i++)
        if (variables[i][1] &&
            envz_add(&run->environment, &run->environment_size, variables[i][0], variables[i][1])) {
            free_run(run);
            return NULL;
        }
    return task_start(run_script, free_run, run);
}

/* Leaves the last line in the decision. */
static void log_output(struct run *run, bool quietly, struct decision *out) {
    char *rest = run->result.output;
    int lines = 0;
    for (size_t i = 0; rest && i < run->result.length; i++)
        if (!rest[i])
            rest[i] = '?';
    for (char *line; rest && (line = text_split(&rest, '\n'));) {
        char shown[400];
        text_line(shown, sizeof shown, line);
        if (!shown[0])
            continue;
        TEXT_COPY(out->output, shown);
        if (++lines <= MAX_LOGGED_LINES && !quietly)
            log_line(LOG_NOTICE, "action \"%s\" says: %s", run->action->name, shown);
    }
    if (lines > MAX_LOGGED_LINES || run->result.truncated)
        log_line(LOG_NOTICE, "action \"%s\" printed more, which was dropped", run->action->name);
}

bool script_finish(struct task **script, double wait_seconds, struct decision *out) {
    struct run *run = task_result(*script, wait_seconds);
    if (!run)
        return false;
    const struct child_result *result = &run->result;
    int status = result->end == CHILD_EXITED ? result->code : -1;
    *out = (struct decision){.outcome = OUTCOME_FAILED};
    out->retry_soon = result->output && strstr(result->output, SCRIPT_RETRY_SOON "\n");
    /* A script that is put off runs again and again, and the decision's line has its reason. */
    log_output(run, status == SCRIPT_TRY_LATER, out);
    if (run->trust_error) {
        out->outcome = OUTCOME_PUT_OFF; /* Nothing has run, and the script may yet be mended. */
        text_line(out->why, sizeof out->why, run->why_untrusted);
    } else if (status == 0) {
        out->outcome = OUTCOME_DONE;
    } else if (status == SCRIPT_REFUSES || status == SCRIPT_TRY_LATER) {
        out->outcome = status == SCRIPT_REFUSES ? OUTCOME_REFUSED : OUTCOME_PUT_OFF;
        TEXT_COPY(out->why, out->output[0] ? out->output : "no reason given");
    } else {
        child_describe(result, run->action->timeout_seconds, out->why, sizeof out->why);
    }
    /* A node that is out of memory is just where actions must not run out of tries. */
    if (result->end == CHILD_NOT_STARTED && file_is_shortage(-result->code))
        out->outcome = OUTCOME_PUT_OFF;
    task_release(script);
    return true;
}
