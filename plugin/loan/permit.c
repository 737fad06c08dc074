#include "loan/permit.h"

#include "loan/table.h"

struct builder permit_begin(struct tags tags, double factor, const char *action) {
    struct builder permit = builder_begin_for_boot(tags.boot_id);
    put_number(&permit, "factor", factor);
    put_text(&permit, "action", action ? action : "");
    return permit;
}

static bool is_live(const struct policy *policy, const char *name) {
    const struct action *action = policy_find(policy, name);
    return action && !action_is_dry(policy, action);
}

/* A permit of version 0.1 does not say who gave it, and is taken to be from elastic's action. */
static bool has_lapsed(const json_t *tag, const struct policy *policy) {
    if (!json_object_get(tag, "action"))
        return policy_find(policy, "grow") && !is_live(policy, "grow");
    const char *action = get_text(tag, "action");
    return action[0] && !is_live(policy, action);
}

/* The tag itself stays, since what its job has borrowed must still be kept off the node's offer. */
void permits_withdraw(struct tags tags, const struct policy *policy) {
    struct formatted path = tags_dir(tags);
    AUTO_CLOSEDIR DIR *dir = opendir(path.text);
    bool failing = false;
    for (struct dirent *found; dir && (found = readdir(dir));) {
        if (found->d_name[0] == '.')
            continue;
        json_auto_t *tag = document_load_for_boot(path.text, found->d_name, tags.boot_id, false);
        if (has_lapsed(tag, policy) && json_object_del(tag, "factor") == 0)
            document_save(path.text, found->d_name, json_incref(tag), 0644, &failing);
    }
}

/* The limit alone does not tell, as a site may give every job one above its allocation. */
static bool limit_is_raised(struct tags tags, const struct host *host, const char *cgroup) {
    json_auto_t *table = document_load_for_boot(tags.run_dir, LOANS_FILE, tags.boot_id, false);
    loans all = {0};
    loan_table_read(table, &all);
    bool raised = false;
    VEC_EACH (loan, &all) {
        if (!text_equal(loan->cgroup, cgroup) || !(loan->level_bytes > loan->own_bytes))
            continue;
        AUTO_CLOSE int same_cgroup = loan_open(loan, host);
        raised |= same_cgroup >= 0;
    }
    VEC_FREE(&all);
    return raised;
}

bool job_is_on_loan(struct tags tags, const struct host *host, const struct target *job) {
    if (!isnan(job->value[SLOT_LIMIT]))
        return limit_is_raised(tags, host, job->cgroup);
    json_auto_t *permit = tag_load(tags, TAG_LOAN, &job->who);
    return get_number(permit, "factor") > 1 && !(job->value[NODE_HEADROOM] <= 0);
}
