#include "setup/setup.h"

#include "condor/startd.h"
#include "setup/collectd.h"
#include "setup/collectd_check.h"
#include "setup/condor.h"
#include "setup/files.h"
#include "setup/overcommit.h"
#include "setup/steps.h"
#include "setup/systemd.h"

#include <sys/file.h>

/* Only root can open it, so no user can keep setup waiting. */
#define LOCK_FILE "/run/slotmem-setup.lock"

/* HTCondor's terms come first, so that no policy is ever in force without them. */
bool setup_plan(struct plan *plan) {
    const struct choice *choice = &plan->choice;
    if (!record_begin(plan))
        return false;
    if (choice_has_node_policy(choice) || (choice->submit && !choice_is_empty(choice)))
        condor_plan(plan);
    if (choice_has_node_policy(choice)) {
        collectd_plan(plan);
        systemd_plan(plan);
    }
    record_end(plan);
    return !plan->problem[0];
}

/* Waits until no other setup runs, and returns the descriptor that keeps it so. */
static int lock(const struct setup_request *request, struct plan *plan) {
    const char *root = request->root;
    for (const char *slash = root; slash && *slash && request->state != POLICY_OFF;) {
        slash = strchrnul(slash + 1, '/');
        file_make_dir(FORMAT("%.*s", (int)(slash - root), root));
    }
    int file = root ? open(root, O_RDONLY | O_DIRECTORY | O_CLOEXEC)
                    : open(LOCK_FILE, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);
    if (file < 0 || TEMP_FAILURE_RETRY(flock(file, LOCK_EX)) < 0)
        plan_fail(plan, "cannot lock %s: %s", root ? root : LOCK_FILE, strerror(errno));
    return file;
}

/* Files for another machine get both roles, unless this one runs either daemon. */
static bool find_roles(const struct setup_request *request, struct plan *plan) {
    struct choice *choice = &plan->choice;
    if (request->execute || request->submit) {
        choice->execute = request->execute;
        choice->submit = request->submit;
        return true;
    }
    struct condor condor = condor_find_tools("", -1);
    struct setting daemons = {0};
    if (!condor_read_setting(&condor, "master", "DAEMON_LIST", &daemons) && !request->root)
        return plan_fail(plan, "HTCondor's config cannot be read: %s", condor.problem);
    bool execute = condor_lists_daemon(&daemons, "STARTD");
    bool submit = condor_lists_daemon(&daemons, "SCHEDD");
    if (execute || submit || (request->root && !plan->before)) {
        choice->execute = execute || !submit;
        choice->submit = submit || !execute;
    }
    return choice->execute || choice->submit ||
           plan_fail(plan, "DAEMON_LIST has no STARTD and no SCHEDD: give HTCondor its role first, "
                           "or name it with --role execute or --role submit");
}

static void find_steps(const struct plan *plan, const struct choice *old, bool steps[STEPS]) {
    const struct choice *new = &plan->choice;
    VEC_EACH (change, &plan->changes)
        steps[strstr(change->path, "/collectd") ? RESTART_COLLECTD : RECONFIGURE_CONDOR] = true;
    steps[REOPEN_NODE] =
        (choice_on_node(old, SELF_HEALING) && !choice_on_node(new, SELF_HEALING)) ||
        (choice_has_node_policy(old) && !choice_has_node_policy(new));
    steps[RESTORE_REQUESTS] =
        choice_resizing(old) == POLICY_LIVE &&
        (choice_resizing(new) != POLICY_LIVE ||
         (old->policy[LEARN] == POLICY_LIVE && new->policy[LEARN] != POLICY_LIVE));
    for (enum step step = 0; step < STEPS; step++)
        steps[step] |= record_owes(plan, step);
}

/* What a run has done beyond the files, and so must do again if it takes them back. */
struct progress {
    bool restarted, reconfigured, collectd_refused;
};

static bool tell_daemons(struct plan *plan, const bool steps[STEPS], bool has_condor,
                         struct progress *done) {
    done->restarted = steps[RESTART_COLLECTD] && systemd_runs(plan) &&
                      plan_exists(plan, collectd_main_file(plan));
    /* The node is reopened again, as the old collectd may have closed it in the meantime. */
    if ((done->restarted && !systemd_restart_collectd(plan)) ||
        (steps[REOPEN_NODE] && !step_reopen_node(plan)))
        return false;
    done->reconfigured = steps[RECONFIGURE_CONDOR] && has_condor;
    return (!done->reconfigured || step_reconfigure_condor(plan)) &&
           (!steps[RESTORE_REQUESTS] || !has_condor || step_restore_requests(plan));
}

static enum setup_result take_back(struct plan *plan, const struct progress *done) {
    if (!files_take_back(plan))
        return SETUP_UNFINISHED;
    if (done->collectd_refused)
        collectd_check_old_config(plan);
    bool told = !done->restarted || systemd_restart_collectd(plan);
    told &= !done->reconfigured || step_reconfigure_condor(plan);
    if (!told || !files_take_record_back(plan) || record_is_unfinished(plan))
        return SETUP_UNFINISHED;
    return plan->reopened[0] || done->restarted || done->reconfigured ? SETUP_TAKEN_BACK
                                                                      : SETUP_REFUSED;
}

static bool is_idle(const struct plan *plan) {
    return !plan->changes.count && change_is_idle(&plan->record);
}

static enum setup_result put_in_force(struct plan *plan, const bool steps[STEPS], bool names_mode) {
    struct progress done = {0};
    if (is_idle(plan))
        return collectd_check(plan) && condor_check_learn(plan, names_mode) ? SETUP_DONE
                                                                            : SETUP_REFUSED;
    if (!collectd_check_ahead(plan))
        return SETUP_REFUSED;
    AUTO_FREE char *site_files = condor_site_files();
    if ((steps[REOPEN_NODE] && !step_reopen_node(plan)) || !files_change(plan, steps))
        return take_back(plan, &done);
    done.collectd_refused = !collectd_check(plan);
    if (done.collectd_refused || (site_files && !condor_check(plan, site_files)) ||
        !condor_check_learn(plan, names_mode) || !tell_daemons(plan, steps, site_files, &done))
        return take_back(plan, &done);
    if (steps[RESTART_COLLECTD])
        plan_note(plan, done.restarted
                            ? "collectd has been restarted.\n"
                            : "Restart collectd now: no service manager runs it here.\n");
    return files_finish(plan) ? SETUP_DONE : SETUP_UNFINISHED;
}

static enum setup_result write_under_root(struct plan *plan, const bool steps[STEPS]) {
    if (is_idle(plan) || (files_change(plan, steps) && files_finish(plan)))
        return SETUP_DONE;
    return take_back(plan, &(struct progress){0});
}

enum setup_result setup_run(const struct setup_request *request, struct plan *plan) {
    AUTO_CLOSE int held = request->preview ? -1 : lock(request, plan);
    if (plan->problem[0] || !record_load(plan, request->root ? request->root : ""))
        return SETUP_REFUSED;
    struct choice old = plan->choice;
    for (size_t i = 0; i < POLICIES; i++)
        if (request->named[i])
            plan->choice.policy[i] = request->state;
    if (request->learn || !plan->choice.policy[LEARN])
        plan->choice.learn = request->learn;
    bool undoes = request->state == POLICY_OFF;
    if (!undoes && !plan->before && choice_is_empty(&plan->choice))
        return SETUP_NO_POLICY;
    if ((!undoes && !find_roles(request, plan)) || !setup_plan(plan) ||
        !overcommit_check(plan, &old))
        return SETUP_REFUSED;
    if (request->preview)
        return request->root || geteuid() || collectd_check_ahead(plan) ? SETUP_DONE
                                                                        : SETUP_REFUSED;
    bool steps[STEPS] = {0};
    find_steps(plan, &old, steps);
    if (request->root)
        return write_under_root(plan, steps);
    if (choice_on_node(&old, ELASTIC) && !choice_on_node(&plan->choice, ELASTIC) &&
        !step_check_no_loans(plan))
        return SETUP_REFUSED;
    return put_in_force(plan, steps, request->learn);
}
