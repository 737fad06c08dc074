/* The one way to act. Every action chooses its target, checks, acts, and ends with one outcome. */
#pragma once

#include "action/result.h"
#include "action/script.h"
#include "action/target.h"
#include "cli/cli.h"
#include "store/tags.h"

enum act_target {
    ON_ANYTHING, /* It acts on the node, for any alert. */
    ON_NODE,     /* It has to be undone, but a job's alert ends with no ExecOnClear. */
    ON_JOB,
    ON_MEASURED_JOB, /* It also needs collectd's fresh figures for the job. */
};

/* What the steps work with. */
extern struct act {
    /* The command line names a job by its operand, or by --from-alert, which takes the slot and
     * the global job id from the alert's environment. */
    bool from_alert;
    const char *first_operand;
    struct target job;
    struct host host;
    struct tags tags;
    struct condor condor; /* Call startd_locate() before asking the startd. */
} act;

// clang-format off
#define JOB_FLAGS                                                                                  \
    {NULL, "JOB|SLOT", .text = &act.first_operand, .optional = true},                              \
    {"--from-alert", .on = &act.from_alert}
// clang-format on

struct act_steps {
    enum act_target target;
    const char *noun; /* For ON_NODE's refusal: "a drain". */
    bool stops_jobs;
    void (*check)(void);   /* It changes nothing, and may be NULL. */
    void (*perform)(void); /* If it returns, the action is done. */
};

_Noreturn void act_run(struct act_steps steps);

/* Prints the line that the journal keeps, and ends the command with that exit status. */
_Noreturn void act_end(int status, const char *format, ...) __attribute__((format(printf, 2, 3)));

_Noreturn void act_end_with(struct result result);

/* action/result.h says when an action is put off, and when it is refused. */
#define act_done(...) act_end(EXIT_SUCCESS, __VA_ARGS__)
#define act_fail(...) act_end(EXIT_FAILURE, __VA_ARGS__)
#define act_put_off(...) act_end(SCRIPT_TRY_LATER, __VA_ARGS__)
#define act_refuse(...) act_end(SCRIPT_REFUSES, __VA_ARGS__)

/* A variable of the alert's environment, or NULL if it is unset or empty. */
const char *act_variable(const char *name);
