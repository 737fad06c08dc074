/* The one way to act. Every action chooses its target, checks, acts, and reports one outcome. */
#pragma once

#include "action/target.h"
#include "cli/cli.h"
#include "store/marks.h"

/* Only ACT_DONE and ACT_FAILED may have changed anything. */
enum act_outcome {
    ACT_PROCEED,         /* A step has found nothing in the way. */
    ACT_DONE,            /* Exit status 0. */
    ACT_FAILED,          /* 1 */
    ACT_MISNAMED,        /* 2: what was typed does not name one job. */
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
    const char *names[2];
} act_given;

#define JOB_FLAGS                                                                                  \
    {"--from-alert", .on = &act_given.from_alert},                                                 \
        {NULL, "JOB|SLOT", .text = &act_given.names[0], .optional = true}, {                       \
        NULL, "GLOBAL_JOB_ID", .text = &act_given.names[1], .optional = true                       \
    }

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

enum act_outcome act_report_silent_startd(const struct act *act);

/* A variable of the alert's environment, or NULL if it is unset or empty. */
const char *act_variable(const char *name);

/* Both are false while /proc cannot be read. */
bool act_job_runs(const struct act *act);
bool act_job_ends_within(const struct act *act, double seconds);
