#include "setup/setup.h"

#include <sys/file.h>

static word_list policy_lists, role_lists;
static const char *root;
static bool live, dry_run, undo;

static const struct flag FLAGS[] = {
    {"--policy", "NAME,...", .list = &policy_lists},
    {"--live", .on = &live},
    {"--undo", .on = &undo},
    {"--dry-run", .on = &dry_run},
    {"--root", "DIR", .text = &root},
    {"--role", "ROLE,...", .list = &role_lists},
    {0},
};

/* Sets chosen[i] for each of the names that the lists have. */
static bool choose(const word_list *lists, const char *const *names, const char *kind,
                   bool *chosen) {
    VEC_EACH (list, lists) {
        struct formatted words = text_formatted("%s", *list);
        char *rest = words.text;
        char *word = strtok_r(rest, ", ", &rest);
        do {
            size_t i = 0;
            while (names[i] && strcasecmp(names[i], word ? word : "") != 0)
                i++;
            if (!names[i]) {
                flags_log_unknown(FORMAT("unknown %s", kind), word ? word : "", names);
                fputs("The choices:", stderr);
                while (*names)
                    fprintf(stderr, " %s", *names++);
                return !fputc('\n', stderr);
            }
            chosen[i] = true;
        } while ((word = strtok_r(NULL, ", ", &rest)));
    }
    return true;
}

/* Files for another machine get both roles, unless this one runs either daemon. */
static bool find_roles(const bool *named) {
    if (role_lists.count) {
        setup.execute = named[0];
        setup.submit = named[1];
        return true;
    }
    struct condor condor = condor_find_tools("", -1);
    struct setting daemons = {0};
    if (!condor_read_setting(&condor, "master", "DAEMON_LIST", &daemons) && !root)
        return setup_fail("HTCondor's config cannot be read: %s", condor.problem);
    bool execute = condor_lists_daemon(&daemons, "STARTD");
    bool submit = condor_lists_daemon(&daemons, "SCHEDD");
    if (execute || submit || (root && !setup.before)) {
        setup.execute = execute || !submit;
        setup.submit = submit || !execute;
    }
    return setup.execute || setup.submit ||
           setup_fail("DAEMON_LIST has no STARTD and no SCHEDD: give HTCondor its role first, or "
                      "name it with --role execute or --role submit");
}

static bool put_in_force(bool reopens, bool gives_back) {
    AUTO_FREE char *sources = setup_condor_sources();
    bool for_collectd = setup_changes_match("/collectd");
    bool for_condor =
        VEC_FIND(change, &setup.changes,
                 !strstr(change->path, "/collectd") && !text_equal(change->path, SETUP_RECORD));
    bool restarts = for_collectd && setup_has_systemd() && setup_exists(setup_collectd_file());
    if ((for_collectd && setup_has_node_policy() && !setup_check_collectd()) ||
        (reopens && !setup_reopen_node()) || !setup_apply())
        return false;
    bool sound = !sources || setup_check_condor(sources);
    /* The node is reopened again, as the old collectd may have closed it in the meantime. */
    bool told = sound && (!restarts || setup_restart_collectd()) &&
                (!reopens || setup_reopen_node()) &&
                (!for_condor || !sources || setup_reconfigure_condor());
    if (told && (!gives_back || !sources || setup_give_requests_back())) {
        if (for_collectd)
            setup_note(restarts ? "collectd has been restarted.\n"
                                : "Restart collectd now: no service manager runs it here.\n");
        return true;
    }
    setup_take_back();
    if (sound && restarts)
        setup_restart_collectd();
    if (told)
        setup_reconfigure_condor();
    return false;
}

static void print_policies(void) {
    for (size_t i = 0; i < POLICIES; i++) {
        bool here = i == LEARN ? setup.submit : setup.execute || i == ELASTIC;
        if (setup.policy[i])
            printf("%s: %s\n", POLICY_NAMES[i],
                   !here                            ? "acts on another kind of machine"
                   : i == WATCH_ONLY                ? "watches"
                   : setup.policy[i] == POLICY_LIVE ? "live"
                                                    : "dry run, until you add --live");
    }
    if (setup.policy[ELASTIC] == POLICY_LIVE && !setup.submit)
        puts("Each access point needs `slotmem setup --policy elastic --live` too, or the jobs "
             "that this node stops stay held.");
}

static bool run(const bool *named, const bool *roles) {
    if (!setup_load(root ? root : ""))
        return false;
    bool healed = setup.execute && setup.policy[SELF_HEALING];
    enum policy_state elastic = setup.execute ? setup.policy[ELASTIC] : POLICY_OFF;
    bool had_terms = setup_has_node_policy();
    bool resized = setup_resizing() == POLICY_LIVE;
    bool learned = resized && setup.policy[LEARN] == POLICY_LIVE;
    for (size_t i = 0; i < POLICIES; i++)
        if (named[i] || (undo && !policy_lists.count))
            setup.policy[i] = undo ? POLICY_OFF : live ? POLICY_LIVE : POLICY_DRY_RUN;
    if ((!undo && !find_roles(roles)) || !setup_plan())
        return false;
    bool reopens =
        (healed && !setup.policy[SELF_HEALING]) || (had_terms && !setup_has_node_policy());
    if (dry_run)
        return root || !setup_has_node_policy() || geteuid() || setup_check_collectd();
    if (root)
        return setup_apply();
    enum policy_state elastic_now = setup.execute ? setup.policy[ELASTIC] : POLICY_OFF;
    bool gives_back = (resized && setup_resizing() != POLICY_LIVE) ||
                      (learned && setup.policy[LEARN] != POLICY_LIVE);
    if ((elastic && !elastic_now && !setup_check_no_loans()) || !put_in_force(reopens, gives_back))
        return false;
    if (elastic == POLICY_LIVE && elastic_now != POLICY_LIVE && !setup_stop_lending())
        log_line(LOG_WARNING, "jobs may borrow for a while yet: %s", setup.problem);
    return true;
}

static int command_setup(void) {
    bool named[POLICIES] = {0};
    bool roles[2] = {0};
    if (!choose(&policy_lists, POLICY_NAMES, "policy", named) ||
        !choose(&role_lists, CONDOR_WORDS("execute", "submit"), "role", roles))
        return EXIT_USAGE;
    if (live && (undo || !policy_lists.count))
        return cli_bad_usage(
            undo ? "--live and --undo exclude each other" : "--live needs --policy", NULL);
    if (root && !root[0])
        return cli_bad_usage("--root expects a directory", NULL);
    if (!undo && !policy_lists.count && access(FORMAT("%s" SETUP_RECORD, root ? root : ""), F_OK))
        return cli_bad_usage("--policy expects watch-only, strict, elastic, self-healing or learn",
                             NULL);
    if (!root && !dry_run && geteuid()) {
        log_line(LOG_ERR, "run it as root, or with --dry-run or --root");
        return EXIT_FAILURE;
    }
    /* Only root can lock this, and it leaves no file behind. */
    AUTO_CLOSE int lock = root || dry_run ? -1 : open("/root", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    flock(lock, LOCK_EX);
    if (!run(named, roles)) {
        log_line(LOG_ERR, "%s\nNothing has changed.", setup.problem);
        return EXIT_FAILURE;
    }
    setup_print_changes(!dry_run);
    fputs(setup.notes, stdout);
    print_policies();
    return EXIT_SUCCESS;
}

COMMAND(
    setup, TO_STEER, FLAGS,
    "Put watch-only, strict, elastic, self-healing or learn in force: a dry run unless --live.");
