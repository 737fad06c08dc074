#include "setup/setup.h"

#include "cli/cli.h"
#include "schedd/settings.h"

static word_list policy_lists, role_lists;
static struct setup_request request;
static const char *learn_mode;
static bool live, undo;

static const struct flag FLAGS[] = {
    {"--policy", "NAME,...", .list = &policy_lists},
    {"--learn", "up|both", .text = &learn_mode},
    {"--live", .on = &live},
    {"--undo", .on = &undo},
    {"--dry-run", .on = &request.preview},
    {"--root", "DIR", .text = &request.root},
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

static void print_change(const struct plan *plan, const struct change *change) {
    static const char *const VERBS[][2] = {{"Wrote", "Would write"}, {"Removed", "Would remove"}};
    if (!change_is_idle(change))
        printf("%s %s%s\n", VERBS[!change->text][request.preview], plan->root, change->path);
}

static void print_policies(const struct choice *choice) {
    for (int i = 0; i < POLICIES; i++) {
        bool here =
            (choice->execute && i < NODE_POLICIES) || (choice->submit && policy_acts_on_schedd(i));
        if (choice->policy[i])
            printf("%s%s: %s\n", POLICY_NAMES[i],
                   i == LEARN && choice->learn ? FORMAT(" (%s)", LEARN_MODE_NAMES[choice->learn])
                                               : "",
                   !here                              ? "acts on another kind of machine"
                   : i == WATCH_ONLY                  ? "watches"
                   : choice->policy[i] == POLICY_LIVE ? "live"
                                                      : "dry run, until you add --live");
    }
    if (choice->policy[ELASTIC] == POLICY_LIVE && !choice->submit)
        puts("Each access point needs `slotmem setup --policy elastic --live` too, or the jobs "
             "that this node stops stay held.");
    if (choice->policy[OVERCOMMIT] == POLICY_LIVE && !choice->submit)
        puts("Each access point needs `slotmem setup --policy overcommit --live` too, or none of "
             "its jobs is opportunistic.");
}

static void print_plan(const struct plan *plan) {
    VEC_EACH (change, &plan->changes)
        print_change(plan, change);
    print_change(plan, &plan->record);
    if (!plan->changes.count && change_is_idle(&plan->record))
        puts("Nothing to change.");
    printf("%s%s", plan->reopened, plan->notes);
    VEC_EACH (copy, &plan->copies)
        printf("Warning: %s %s. %s\n", copy->path, copy->harm, copy->step);
    if (request.preview)
        puts("That was a preview: nothing was written, and no policy was installed.");
    else
        print_policies(&plan->choice);
}

static int command_setup(void) {
    static const char *const OUTCOMES[] = {
        [SETUP_REFUSED] = "Nothing has changed.",
        [SETUP_TAKEN_BACK] = "The old files are back, and in force.",
        [SETUP_UNFINISHED] = "setup has not finished. Mend that, and run `slotmem setup` again.",
    };
    static struct plan plan;
    bool roles[2] = {0};
    if (!choose(&policy_lists, POLICY_NAMES, "policy", request.named) ||
        !choose(&role_lists, CONDOR_WORDS("execute", "submit"), "role", roles))
        return EXIT_USAGE;
    if (learn_mode && undo)
        return cli_bad_usage("--learn and --undo exclude each other: use --undo --policy learn",
                             NULL);
    request.learn = choice_learn_mode(learn_mode ?: "");
    if (learn_mode && !request.learn)
        return cli_bad_usage("--learn expects up or both; --undo --policy learn ends learning",
                             NULL);
    request.named[LEARN] |= request.learn != LEARN_OFF;
    if (live && (undo || !(policy_lists.count || learn_mode)))
        return cli_bad_usage(undo ? "--live and --undo exclude each other"
                                  : "--live needs --policy or --learn",
                             NULL);
    if (request.root && !request.root[0])
        return cli_bad_usage("--root expects a directory", NULL);
    if (!request.root && !request.preview && geteuid()) {
        log_line(LOG_ERR, "run it as root, or with --dry-run or --root");
        return EXIT_FAILURE;
    }
    request.execute = roles[0];
    request.submit = roles[1];
    request.state = undo ? POLICY_OFF : live ? POLICY_LIVE : POLICY_DRY_RUN;
    for (size_t i = 0; i < POLICIES; i++)
        request.named[i] |= undo && !policy_lists.count;

    enum setup_result result = setup_run(&request, &plan);
    if (result == SETUP_NO_POLICY)
        return cli_bad_usage(
            "--policy expects watch-only, strict, elastic, self-healing, overcommit or learn",
            NULL);
    if (result != SETUP_DONE) {
        log_line(LOG_ERR, "%s\n%s%s", plan.problem, plan.reopened, OUTCOMES[result]);
        return EXIT_FAILURE;
    }
    print_plan(&plan);
    return EXIT_SUCCESS;
}

COMMAND(setup, TO_STEER, FLAGS,
        "Install watch-only, strict, elastic, self-healing, overcommit or learn.\n      Without "
        "--live they only log.\n"
        "      --learn installs learn, to raise requests (up) or to lower them too (both).\n"
        "      --dry-run is a preview of the files, and installs nothing.");
