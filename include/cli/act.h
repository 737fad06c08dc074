/* The one way to act. Every action chooses its target, checks, acts, and reports one outcome. */
#pragma once

#include "action/target.h"
#include "cli/cli.h"
#include "store/marks.h"

/* What was put off or refused leaves nothing to undo. */
enum act_outcome {
    ACT_PROCEED,         /* A step has found nothing in the way. */
    ACT_DONE,            /* Exit status 0. */
    ACT_FAILED,          /* 1 */
    ACT_BAD_USAGE,       /* 2: what was typed is wrong, or does not name one job. */
    ACT_PUT_OFF,         /* 75: the cause can pass by itself, so a later try may work. */
    ACT_PUT_OFF_BRIEFLY, /* The same where a try costs little, so the next should come soon. */
    ACT_REFUSED,         /* 77: no later try would work unless somebody steps in. */
};

enum act_target {
    ON_ANYTHING, /* It acts on the node, for any alert. */
    ON_NODE,     /* It has to be undone, but a job's alert ends with no ExecOnClear. */
    ON_JOB,
    ON_MEASURED_JOB, /* It also needs collectd's fresh figures for the job. */
};

/* How the command line names a job: as JOB, as SLOT GLOBAL_JOB_ID, or by --from-alert, which takes
 * those two from the alert's environment. */
extern struct act_given {
    bool from_alert;
    const char *first, *second;
} act_given;

#define JOB_OPERAND(name, place)                                                                   \
    { NULL, name, .text = &act_given.place, .optional = true }
#define JOB_FLAGS                                                                                  \
    JOB_OPERAND("JOB|SLOT", first), {"--from-alert", .on = &act_given.from_alert},                 \
        JOB_OPERAND("GLOBAL_JOB_ID", second)

/* What the steps work with. */
struct act {
    struct host host;
    struct marks marks;
    struct target job;
    struct condor condor; /* Call startd_locate() before asking the startd. */
};

typedef enum act_outcome act_step(struct act *act);

struct act_steps {
    enum act_target target;
    const char *noun; /* For ON_NODE's refusal: "a drain". */
    bool stops_jobs;
    act_step *check; /* It changes nothing, and may be NULL. */
    act_step *perform;
};

/* Returns the exit status. */
int act_run(struct act_steps steps);

/* Prints the line that the journal keeps, and returns the outcome. */
enum act_outcome act_report(enum act_outcome outcome, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

#define act_done(...) act_report(ACT_DONE, __VA_ARGS__)
#define act_fail(...) act_report(ACT_FAILED, __VA_ARGS__)
#define act_put_off(...) act_report(ACT_PUT_OFF, __VA_ARGS__)
#define act_retry_soon(...) act_report(ACT_PUT_OFF_BRIEFLY, __VA_ARGS__)
#define act_refuse(...) act_report(ACT_REFUSED, __VA_ARGS__)

enum act_outcome act_report_silent_startd(const struct act *act);

/* A variable of the alert's environment, or NULL if it is unset or empty. */
const char *act_variable(const char *name);

/* Both are false while /proc cannot be read. */
bool act_job_runs(const struct act *act);
bool act_job_ends_within(const struct act *act, double seconds);
