#include "setup/collectd.h"

#define SHIPPED_DRY_RUN "\n  DryRun true\n"

static bool has_el_layout(const struct plan *plan) {
    bool bare = !plan_exists(plan, "/etc/collectd");
    return plan_exists(plan, "/etc/collectd.d") || (bare && access("/etc/collectd.d", F_OK) == 0);
}

const char *collectd_dir(const struct plan *plan) {
    return has_el_layout(plan) ? "/etc/collectd.d" : "/etc/collectd/collectd.conf.d";
}

const char *collectd_main_file(const struct plan *plan) {
    return has_el_layout(plan) ? "/etc/collectd.conf" : "/etc/collectd/collectd.conf";
}

struct formatted collectd_policy_file(const struct plan *plan, int policy) {
    return text_formatted("%s/slotmem-%s.conf", collectd_dir(plan), POLICY_NAMES[policy]);
}

static void plan_policy(struct plan *plan, int policy) {
    AUTO_FREE char *shipped =
        plan_read_shipped(plan, FORMAT("collectd/%s.conf", POLICY_NAMES[policy]));
    if (!shipped)
        return;
    bool live = plan->choice.policy[policy] == POLICY_LIVE && policy != WATCH_ONLY;
    const char *line = strstr(shipped, SHIPPED_DRY_RUN);
    if (!line && policy != WATCH_ONLY)
        return (void)plan_fail(plan,
                               "the shipped %s.conf lacks `DryRun true`: install slotmem again",
                               POLICY_NAMES[policy]);
    AUTO_FREE char *text =
        live ? text_printed(SETUP_HEADER "%.*s\n  DryRun false\n%s", (int)(line - shipped), shipped,
                            line + strlen(SHIPPED_DRY_RUN))
             : text_printed(SETUP_HEADER "%s", shipped);
    plan_want(plan, collectd_policy_file(plan, policy).text, text);
}

void collectd_plan(struct plan *plan) {
    for (int policy = 0; policy < NODE_POLICIES; policy++)
        if (plan->choice.policy[policy])
            plan_policy(plan, policy);
    /* A copy has the policy's name in a Policy line, or in its first comment. */
    plan_find_copies(plan, FORMAT("%s/*.conf", collectd_dir(plan)),
                     "^[ \t]*Policy[ \t]|^# (Strict|Elastic|Self-healing|Watch only): ",
                     "is a copy of a policy, whose alerts, actions and DryRun can take the place "
                     "of those that setup has written",
                     "Keep only what you changed in it, or delete it, and restart collectd.");
    if (!plan->root[0] && !plan_exists(plan, collectd_main_file(plan)))
        plan_note(plan, "There is no %s. collectd's config must have: Include \"%s\"\n",
                  collectd_main_file(plan), collectd_dir(plan));
}

struct formatted collectd_find_line(struct plan *plan, const char *line) {
    struct formatted path = plan_find_site_file(plan, collectd_main_file(plan), line);
    return path.text[0] ? path
                        : plan_find_site_file(plan, FORMAT("%s/*.conf", collectd_dir(plan)), line);
}

struct formatted collectd_place_of(struct plan *plan, const char *kind, const char *name) {
    struct formatted line = text_equal(kind, "setting")
                                ? text_formatted("^[ \t]*%s[ \t]", name)
                                : text_formatted("^[ \t]*<%s[ \t]+\"?%s[\">]", kind, name);
    struct formatted path = collectd_find_line(plan, line.text);
    return path.text[0] ? text_formatted(", in %s", path.text) : path;
}
