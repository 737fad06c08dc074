#include "action/script.h"

#include "base/child.h"
#include "base/log.h"
#include "base/task.h"
#include "base/text.h"

#include <errno.h>
#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

enum { MAX_VARIABLES = 32, OUTPUT_LIMIT = 8192, MAX_LOGGED_LINES = 20 };

struct run {
    char action[NAME_SIZE];
    char *words[MAX_ARGUMENTS + 2];
    char *environment[MAX_VARIABLES + 1];
    size_t variables;
    bool incomplete;
    double timeout_seconds;
    char unsafe[PATH_MAX];
    struct child_result result;
};

static void set_text(struct run *run, const char *name, const char *text) {
    char *variable;
    if (run->variables < MAX_VARIABLES && asprintf(&variable, "%s=%s", name, text) >= 0)
        run->environment[run->variables++] = variable;
    else
        run->incomplete = true;
}

static void set_number(struct run *run, const char *name, double number) {
    char text[32] = "";
    if (!isnan(number))
        TEXT_FORMAT(text, "%.0f", number);
    set_text(run, name, text);
}

static void set_environment(struct run *run, const struct incident *incident,
                            const struct policy *policy, const struct subject *subject) {
    const struct action *action = &policy->actions[incident->action];
    const struct identity *who = &subject->who;
    set_text(run, "PATH", "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin");
    set_text(run, "LC_ALL", "C");
    const char *condor_config = getenv("CONDOR_CONFIG");
    if (condor_config)
        set_text(run, "CONDOR_CONFIG", condor_config);
    set_text(run, "SLOTMEM_ACTION", action->name);
    set_text(run, "SLOTMEM_ALERT",
             action_follows_threshold(action) ? value_name(action->threshold).text : action->alert);
    set_text(run, "SLOTMEM_SLOT", who->name);
    set_text(run, "SLOTMEM_JOB", who->job_id);
    set_text(run, "SLOTMEM_GLOBAL_JOB_ID", who->global_job_id);
    set_text(run, "SLOTMEM_OWNER", who->owner);
    set_number(run, "SLOTMEM_STARTER_PID", who->starter ? (double)who->starter : NAN);
    set_number(run, "SLOTMEM_USED_BYTES", subject->value[SLOT_USED]);
    set_number(run, "SLOTMEM_PEAK_BYTES", subject->value[SLOT_PEAK]);
    set_number(run, "SLOTMEM_ALLOCATED_BYTES", subject->value[SLOT_ALLOCATED]);
    set_text(run, "SLOTMEM_REASON", incident->reason);
    set_text(run, "SLOTMEM_FORECAST", action_rests_on_forecast(policy, action) ? "1" : "");
}

static void run_script(void *data) {
    struct run *run = data;
    if (script_is_safe(run->words[0], run->unsafe, sizeof run->unsafe))
        run->result = child_run(&(struct child_request){run->words, run->environment,
                                                        run->timeout_seconds, OUTPUT_LIMIT});
}

static void free_run(void *data) {
    struct run *run = data;
    for (size_t i = 0; i < COUNT_OF(run->words); i++)
        free(run->words[i]);
    for (size_t i = 0; i < run->variables; i++)
        free(run->environment[i]);
    free(run->result.output);
    free(run);
}

struct task *script_start(const struct incident *incident, const struct policy *policy,
                          const struct subject *subject, struct script_dirs dirs) {
    const struct action *action = &policy->actions[incident->action];
    const struct command *command = incident->clearing ? &action->exec_on_clear : &action->exec;
    struct run *run = calloc(1, sizeof *run);
    if (!run)
        return NULL;
    TEXT_COPY(run->action, action->name);
    run->timeout_seconds = action->timeout_seconds;
    for (size_t i = 0; command->words[i]; i++)
        run->incomplete |= !(run->words[i] = strdup(command->words[i]));
    set_environment(run, incident, policy, subject);
    set_text(run, "SLOTMEM_RUN_DIR", dirs.run);
    set_text(run, "SLOTMEM_STATE_DIR", dirs.state);
    if (!run->incomplete)
        return task_start(run_script, free_run, run);
    free_run(run);
    return NULL;
}

/* Leaves the last line in `last`. */
static void log_output(struct run *run, bool quietly, char *last, size_t size) {
    char *rest = run->result.output;
    int lines = 0;
    for (size_t i = 0; i < run->result.length; i++)
        if (!rest[i])
            rest[i] = '?';
    for (char *line; rest && (line = text_split(&rest, '\n'));) {
        char shown[400];
        text_line(shown, sizeof shown, line);
        if (!shown[0])
            continue;
        text_format(last, size, "%s", shown);
        if (++lines <= MAX_LOGGED_LINES && !quietly)
            log_line(LOG_NOTICE, "action \"%s\" says: %s", run->action, shown);
    }
    if (lines > MAX_LOGGED_LINES || run->result.truncated)
        log_line(LOG_NOTICE, "action \"%s\" printed more, which was dropped", run->action);
}

/* A node that is out of memory is just where actions must not run out of tries. */
static bool lacked_resources(const struct child_result *result) {
    int error = result->end == CHILD_NOT_STARTED ? result->code : 0;
    return error == EAGAIN || error == ENOMEM || error == EMFILE || error == ENFILE;
}

bool script_finish(struct task **script, double wait_seconds, struct script_verdict *out) {
    struct run *run = task_result(*script, wait_seconds);
    if (!run)
        return false;
    const struct child_result *result = &run->result;
    int status = result->end == CHILD_EXITED ? result->code : -1;
    *out = (struct script_verdict){.outcome = OUTCOME_FAILED};
    /* One that is put off runs again and again, and the decision's line has its reason. */
    log_output(run, status == SCRIPT_TRY_LATER, out->last_line, sizeof out->last_line);
    TEXT_COPY(out->detail, out->last_line[0] ? out->last_line : "no reason given");
    if (run->unsafe[0])
        text_line(out->detail, sizeof out->detail, run->unsafe);
    else if (status == 0)
        out->outcome = OUTCOME_DONE;
    else if (status == SCRIPT_REFUSES || status == SCRIPT_TRY_LATER)
        out->outcome = status == SCRIPT_REFUSES ? OUTCOME_REFUSED : OUTCOME_PUT_OFF;
    else
        child_describe(result, run->timeout_seconds, out->detail, sizeof out->detail);
    if (lacked_resources(result))
        out->outcome = OUTCOME_PUT_OFF;
    task_release(script);
    return true;
}
