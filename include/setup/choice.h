/* What an admin has chosen for a machine: its policies and its roles. */
#pragma once

#include "sizing/learner.h"

enum {
    STRICT,
    ELASTIC,
    SELF_HEALING,
    OVERCOMMIT,
    WATCH_ONLY,
    NODE_POLICIES,
    LEARN = NODE_POLICIES,
    POLICIES
};
extern const char *const POLICY_NAMES[POLICIES + 1];

/* Whether it needs the daemon on an access point. */
bool policy_acts_on_schedd(int policy);

enum policy_state { POLICY_OFF, POLICY_DRY_RUN, POLICY_LIVE };

struct choice {
    enum policy_state policy[POLICIES];
    enum learn_mode learn; /* LEARN_OFF unless the admin has named a mode for that policy. */
    bool execute, submit;  /* The machine runs a startd; a schedd. */
};

/* LEARN_OFF for any word but "up" and "both". */
enum learn_mode choice_learn_mode(const char *word);

bool choice_is_empty(const struct choice *choice);
bool choice_has_node_policy(const struct choice *choice);

/* The state of a policy for execute nodes, which is off on any other machine. */
enum policy_state choice_on_node(const struct choice *choice, int policy);

/* How the daemon beside the schedd resizes held jobs, which elastic, overcommit and learn ask for.
 */
enum policy_state choice_resizing(const struct choice *choice);
