#include "setup/record.h"

#include "schedd/settings.h"

enum { LAYOUT = JSON_INDENT(2) | JSON_SORT_KEYS };

static const char *const STEP_KEYS[STEPS] = {"restart_collectd", "reconfigure_condor",
                                             "reopen_node", "restore_requests"};

bool record_load(struct plan *plan, const char *root) {
    plan->root = root;
    char *text = plan_read(plan, SETUP_RECORD);
    plan->record = (struct change){SETUP_RECORD, .old_text = text};
    json_error_t error;
    if (text && !(plan->before = json_loads(text, 0, &error)))
        return plan_fail(plan,
                         "%s%s is damaged, at line %d: delete it, and name the policies again",
                         root, SETUP_RECORD, error.line);
    for (size_t i = 0; i < POLICIES; i++) {
        json_t *policy =
            json_object_get(json_object_get(plan->before, "policies"), POLICY_NAMES[i]);
        if (policy)
            plan->choice.policy[i] = get_flag(policy, "live") ? POLICY_LIVE : POLICY_DRY_RUN;
    }
    plan->choice.learn = choice_learn_mode(get_text(plan->before, "learn"));
    plan->choice.execute = get_flag(plan->before, "execute");
    plan->choice.submit = get_flag(plan->before, "submit");
    return !plan->problem[0];
}

bool record_is_unfinished(const struct plan *plan) {
    return json_object_get(plan->before, "unfinished");
}

bool record_owes(const struct plan *plan, enum step step) {
    return get_flag(json_object_get(plan->before, "unfinished"), STEP_KEYS[step]);
}

/* Adds what the last record lists under the key. False if memory has run out. */
static bool carry_over(const struct plan *plan, json_t *record, const char *key) {
    json_t *old = json_object_get(plan->before, key);
    return !json_is_object(old) || json_object_update(json_object_get(record, key), old) == 0;
}

bool record_begin(struct plan *plan) {
    const struct choice *choice = &plan->choice;
    plan->after =
        json_pack("{si sb sb s{} s{} s{} s{}}", "format", STORE_FORMAT, "execute", choice->execute,
                  "submit", choice->submit, "policies", "files", "dirs", "set_aside");
    bool whole = plan->after && carry_over(plan, plan->after, "dirs") &&
                 carry_over(plan, plan->after, "set_aside");
    for (size_t i = 0; whole && i < POLICIES; i++)
        whole =
            !choice->policy[i] ||
            json_object_set_new(json_object_get(plan->after, "policies"), POLICY_NAMES[i],
                                json_pack("{sb}", "live", choice->policy[i] == POLICY_LIVE)) == 0;
    if (whole && choice->learn)
        whole = json_object_set_new(plan->after, "learn",
                                    json_string(LEARN_MODE_NAMES[choice->learn])) == 0;
    return whole || plan_fail(plan, "out of memory");
}

/* Version 0.2 renamed the files that an admin had copied. They stay as they are, and the admin is
 * told of them when the record that lists them goes. */
static void name_files_set_aside(struct plan *plan) {
    const char *path;
    json_t *unused;
    json_object_foreach(json_object_get(plan->before, "set_aside"), path, unused) {
        const char *slash = strrchr(path, '/');
        struct formatted aside =
            text_formatted("%.*s/.%s.before-setup", slash ? (int)(slash - path) : 0, path,
                           slash ? slash + 1 : path);
        if (plan_exists(plan, aside.text))
            plan_note(plan, "Your former %s is kept as %s, which nothing reads.\n", path,
                      aside.text);
    }
}

void record_end(struct plan *plan) {
    const char *path;
    json_t *unused;
    /* The paths are sorted, so collectd's policies go before the HTCondor terms that they need. */
    json_object_foreach(json_object_get(plan->before, "files"), path, unused) {
        if (!json_object_get(json_object_get(plan->after, "files"), path))
            plan_change(plan, path, NULL);
    }
    if (choice_is_empty(&plan->choice))
        return name_files_set_aside(plan);
    plan_dirs(plan, SETUP_RECORD);
    plan->record.text = json_dumps(plan->after, LAYOUT);
    if (!plan->record.text)
        plan_fail(plan, "out of memory");
}

char *record_unfinished(const struct plan *plan, const bool steps[STEPS]) {
    json_auto_t *record = json_deep_copy(plan->after);
    struct builder owed = builder_begin();
    for (size_t i = 0; i < STEPS; i++)
        put_flag(&owed, STEP_KEYS[i], steps[i]);
    if (json_object_set_new(record, "unfinished", builder_end(&owed)) < 0 ||
        !carry_over(plan, record, "files"))
        return NULL;
    return json_dumps(record, LAYOUT);
}
