/* What `slotmem setup` has put in force, and the plan that follows from a set of policies. */
#include "setup/setup.h"

const char *const POLICY_NAMES[] = {"strict",     "elastic", "self-healing",
                                    "watch-only", "learn",   NULL};

struct setup setup;

bool setup_load(const char *root) {
    setup.root = root;
    AUTO_FREE char *text = setup_read(SETUP_RECORD);
    json_error_t error;
    if (text && !(setup.before = json_loads(text, 0, &error)))
        return setup_fail("%s%s is damaged, at line %d: delete it, and name the policies again",
                          root, SETUP_RECORD, error.line);
    for (size_t i = 0; i < POLICIES; i++) {
        json_t *policy =
            json_object_get(json_object_get(setup.before, "policies"), POLICY_NAMES[i]);
        if (policy)
            setup.policy[i] = get_flag(policy, "live") ? POLICY_LIVE : POLICY_DRY_RUN;
    }
    setup.execute = get_flag(setup.before, "execute");
    setup.submit = get_flag(setup.before, "submit");
    return !setup.problem[0];
}

bool setup_has_node_policy(void) {
    bool any = false;
    for (size_t i = 0; i < NODE_POLICIES; i++)
        any |= setup.policy[i] != POLICY_OFF;
    return any && setup.execute;
}

enum policy_state setup_resizing(void) {
    enum policy_state elastic = setup.policy[ELASTIC];
    enum policy_state learn = setup.policy[LEARN];
    return !setup.submit ? POLICY_OFF : elastic > learn ? elastic : learn;
}

bool setup_plan(void) {
    setup.after = json_pack("{si sb sb s{} s{} s{} s{} s{}}", "format", STORE_FORMAT, "execute",
                            setup.execute, "submit", setup.submit, "policies", "actions", "files",
                            "dirs", "set_aside");
    if (!setup.after)
        return setup_fail("out of memory");
    json_object_update(json_object_get(setup.after, "dirs"), json_object_get(setup.before, "dirs"));
    json_object_update(json_object_get(setup.after, "set_aside"),
                       json_object_get(setup.before, "set_aside"));
    if (setup_has_node_policy()) {
        setup_plan_collectd();
        setup_plan_systemd();
    }
    json_t *policies = json_object_get(setup.after, "policies");
    for (size_t i = 0; i < POLICIES; i++)
        if (setup.policy[i])
            json_object_set_new(policies, POLICY_NAMES[i],
                                json_pack("{sb}", "live", setup.policy[i] == POLICY_LIVE));
    if (setup_has_node_policy() || (setup.submit && json_object_size(policies)))
        setup_plan_condor();
    setup_plan_removals();
    setup_plan_record();
    return !setup.problem[0];
}
