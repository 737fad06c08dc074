/* An incident is one action for one job, or for the node, from its cause until that has cleared.
 * What to do next follows from the incident and the latest sample alone. Pure. */
#pragma once

#include "account/view.h"
#include "action/policy.h"

enum phase {
    PHASE_DUE,    /* Exec has yet to run, or to run again. */
    PHASE_SPENT,  /* Exec will not run again. */
    PHASE_CLOSED, /* Nothing is left to do. */
};

/* What the threshold plugin has reported. */
struct breach {
    double least, most; /* NaN where there is no such bound. */
    bool inverted;
    bool released; /* It has since said that all is well. */
};

struct incident {
    int action;
    struct identity who;
    enum phase phase;
    bool needs_undoing; /* Exec may have had an effect. */
    bool dry;           /* Or would have had. */
    bool rearmed;       /* Its undoing failed, so to the guards its next Exec is a first. */
    unsigned failures, put_offs;  /* The latter by its script, and in a row. */
    double opened_at, not_before; /* Uptime, like the next three, which are 0 until they happen. */
    double decided_at;            /* The first outcome, other than being put off. */
    double ran_at;                /* The latest run's end. */
    double cued_at;               /* The decision that After waits for. */
    double orphan_until;          /* A script that outlived collectd may run until then. */
    struct breach breach;
    struct task *script; /* While one runs. */
    bool running;        /* From just before it starts. */
    bool clearing;       /* It is ExecOnClear. */
    char reason[384];
    double evidence[VALUE_COUNT]; /* The sample that the reason tells of. */
    char told[160];               /* Why it waits or is refused, once that has been logged. */
};

typedef VEC(struct incident) incidents;

enum move {
    MOVE_WAIT,
    MOVE_ACT,
    MOVE_UNDO,
    MOVE_CLOSE,
    MOVE_REFUSE, /* The cause went away before Exec could run. */
};

enum outcome { OUTCOME_DONE, OUTCOME_FAILED, OUTCOME_REFUSED, OUTCOME_DRY_RUN, OUTCOME_PUT_OFF };

enum { COUNTED_OUTCOMES = OUTCOME_PUT_OFF };

bool breach_holds(const struct breach *breach, double value);

/* Whether the guards have counted it, which leaves its retries and repeats free. */
bool incident_is_counted(const struct incident *incident);

/* The view must be fresh. */
enum move incident_next(const struct incident *incident, const incidents *all,
                        const struct policy *policy, const struct view *view, double now);

/* Whether it has never been decided, and only a guard or a short delay can be in its way. */
bool incident_awaits_turn(const struct incident *incident, const struct policy *policy,
                          const struct view *view);

/* Moves the incident on, once a script has ended or has been kept from running. */
void incident_record(struct incident *incident, const struct action *action, enum outcome outcome,
                     double now);

void incident_explain(struct incident *incident, const struct policy *policy,
                      const struct subject *subject, double now);
