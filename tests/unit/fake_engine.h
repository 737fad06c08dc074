/* A real engine on a made-up node and clock. */
#pragma once

#include "action/engine.h"
#include "store/json.h"

/* OVER: a job exceeds its slot. SHORT and DIRTY: the node lacks memory, or has leftovers. */
enum { OVER, SHORT, DIRTY };

struct rig {
    struct alert_rules rules;
    struct policy policy;
    struct engine engine;
    struct view view;
    double now;
    double turn_seconds; /* The clock is ahead by this much once an incident is open. */
    pid_t last_starter;
};

/* It starts as a dry run, on a healthy node. */
struct rig *rig_open(void);
struct action *rig_action(struct rig *rig, const char *name, int rule);
void rig_also_on(struct rig *rig, struct action *action, int rule);
void rig_follow(struct rig *rig, struct action *action, const char *leader, double seconds);

/* Ends the dry run. The script is a line of shell. */
void rig_script(struct rig *rig, struct action *action, const char *line);

/* A new run of job N.0, in the slot slot1_N. The pointer lasts until the jobs change. */
struct subject *rig_job(struct rig *rig, int cluster, const char *owner, double exceeded_mib);
void rig_end(struct rig *rig, int cluster);
void rig_node(struct rig *rig, int rule, bool in_trouble);

/* Takes a sample each `step` seconds, and waits for the scripts that it starts. */
void rig_run(struct rig *rig, double seconds, double step);

/* Loses all that the engine has not stored. */
void rig_crash(struct rig *rig);

/* The journal, for the caller to release. */
json_t *rig_journal(const struct rig *rig);

/* The decisions since the last call, as in "vacate 1.0 dry run; drain node put off (WHY)". */
const char *rig_decisions(const struct rig *rig);

/* Runs for that long, with a sample each second, and expects exactly those decisions. */
#define expect(rig, seconds, decisions)                                                            \
    (rig_run(rig, seconds, 1), rig_expect(rig, decisions, __LINE__))
void rig_expect(const struct rig *rig, const char *decisions, int line);
