/* An incident is one action for one job, or for the node, from its cause until that has cleared.
 * What to do next follows from the incident and the latest sample alone. There is no I/O here.
 * All times are uptimes, and are 0 until the event has happened. */
#pragma once

#include "account/view.h"
#include "action/policy.h"

enum phase {
    PHASE_DUE,    /* Exec has yet to run, or to run again. */
    PHASE_SPENT,  /* Exec will not run again. */
    PHASE_CLOSED, /* Nothing is left to do. */
};

/* The bounds that collectd's threshold plugin has reported a value to be outside of. */
struct breach {
    double min, max; /* NaN where there is no such bound. */
    bool inverted;
    bool released; /* The plugin has since said that all is well. */
};

struct incident {
    const struct action *action;
    struct identity who;
    int cause; /* An index into the action's `on`. Each cause has incidents of its own. */
    enum phase phase;
    bool needs_undoing;          /* Exec may have had an effect. */
    bool dry;                    /* Exec was only logged, in a dry run. */
    bool rearmed;                /* ExecOnClear failed, so the guards count the next Exec anew. */
    unsigned failures, put_offs; /* The latter counts how often in a row its script put it off. */
    double opened_at, not_before;
    double decided_at;        /* When it first had an outcome other than "put off". */
    double ran_at;            /* When its script last ended. */
    double leader_decided_at; /* When the action that After names was decided. */
    double orphan_until;      /* A script that outlived collectd may run until then. */
    struct breach breach;
    struct task *script; /* NULL unless one runs. */
    bool running;        /* This is set, and saved, just before the script starts. */
    bool clearing;       /* The script is ExecOnClear. */
    char reason[384];
    double evidence[VALUE_COUNT]; /* The sample that the reason describes. */
    char logged[160];             /* Why it is put off or refused, once that has been logged. */
};

/* A decision that later ones depend on, which is kept after its incident has closed. */
struct past_decision {
    const struct action *action;
    struct identity who;
    bool dry;
    int cause;
    double at;
    double open_until; /* The latest time at which its incident was open. */
    double gone_at;    /* The first sample that did not have that run of the job. */
};

typedef VEC(struct past_decision) past_decisions;

/* All that a decision depends on. */
struct situation {
    const struct policy *policy;
    const struct view *view;
    double now;
    bool paused;
    VEC(struct incident) incidents;
    past_decisions counted; /* For the guards: each first run that may have had an effect. */
    past_decisions leading; /* For After: the latest decision of each action that is followed. */
};

enum step {
    STEP_WAIT,
    STEP_ACT,
    STEP_UNDO,
    STEP_CLOSE,
    STEP_REFUSE, /* The cause went away before Exec could run. */
};

enum outcome { OUTCOME_DONE, OUTCOME_FAILED, OUTCOME_REFUSED, OUTCOME_DRY_RUN, OUTCOME_PUT_OFF };

enum { COUNTED_OUTCOMES = OUTCOME_PUT_OFF };

/* What came of one attempt. Both texts are printable. */
struct decision {
    enum outcome outcome;
    char why[160];    /* It is "" for "done" and "dry run". */
    char output[256]; /* The last line that the script printed. */
    bool retry_soon;
    double late_seconds; /* It is written down so long after it was made. */
};

static inline const struct cause *incident_cause(const struct incident *incident) {
    return &incident->action->on.at[incident->cause];
}

/* Whether the incident's cause depends on that value. */
bool incident_uses(const struct incident *incident, enum value value);

/* Whether the guards have counted it, which leaves its retries and repeats free. */
bool incident_is_counted(const struct incident *incident);

/* The situation's view must be fresh. */
enum step incident_next(const struct incident *incident, const struct situation *situation);

/* Whether it has never been decided, and only a guard or a short delay can be in its way. */
bool incident_awaits_turn(const struct incident *incident, const struct view *view);

/* Moves the incident on, once a script has ended or has been kept from running. */
void incident_record(struct incident *incident, enum outcome outcome, double now);

/* Sets the reason and the evidence from that sample. */
void incident_explain(struct incident *incident, const struct subject *subject, double now);

/* escalation.c: brings `leading` and each incident's `leader_decided_at` up to date. */
void escalation_update(struct situation *situation);

/* guards.c: returns true if a guard refuses the incident or puts it off, and then fills in `out`.
 * The same cause always has the same words, so that it is logged only once. */
bool guards_object(const struct situation *situation, const struct incident *incident,
                   struct decision *out);

/* For an action with OneAtATime: how far the node's memory is below its alert's bound, or 0. */
double guards_shortfall(const struct action *action, const struct view *view);

/* Notes which jobs have gone, and forgets the counted runs that no guard needs any more. */
void guards_update(struct situation *situation);
