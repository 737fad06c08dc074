#include "setup/condor.h"

#include "schedd/settings.h"
#include "setup/terms.h"
#include "store/paths.h"

#include <libgen.h>

#define USUAL_DIR "/etc/condor/config.d"
#define LAST_DIR "/etc/condor/slotmem.d"
#define HOOK_NAME "00-slotmem.conf"
#define TERMS_NAME "zzzz-slotmem.conf"

/* This is HTCondor's default for MAX_SLOT_TYPES. */
enum { SLOT_TYPES = 10 };

/* It sorts early, so that a site which sets LOCAL_CONFIG_DIR later on still gets its own files. */
static const char HOOK[] = SETUP_HEADER
    "# If LOCAL_CONFIG_DIR has changed once HTCondor has read this directory and every\n"
    "# LOCAL_CONFIG_FILE, it reads the new one too. So slotmem's terms come after the site's.\n"
    "LOCAL_CONFIG_DIR = " LAST_DIR "\n";

/* The length of the statement, with its continuation lines. */
static size_t statement_length(const char *text) {
    const char *end = strchrnul(text, '\n');
    while (*end && end > text && end[-1] == '\\')
        end = strchrnul(end + 1, '\n');
    return (size_t)(end - text) + (*end != '\0');
}

/* Finds $(NAME) or $(NAME:default), and returns the place of NAME. */
static const char *find_reference(const char *text, const char *name) {
    for (const char *after; (text = strstr(text, "$(")); text++)
        if ((after = text_after(text + 2, name)) && (*after == ')' || *after == ':'))
            return text + 2;
    return NULL;
}

/* STARTD.START and SLOT_TYPE_1_START each take the place of START, so they get the term too. */
static void print_with_prefix(FILE *out, const char *prefix, const char *name, const char *text) {
    fprintf(out, "if defined %s%s\n  %s", prefix, name, prefix);
    for (const char *reference; (reference = find_reference(text, name)); text = reference)
        fprintf(out, "%.*s%s", (int)(reference - text), text, prefix);
    fprintf(out, "%sendif\n", text);
}

static void print_statement(FILE *out, const char *text, const char *daemon) {
    char name[128] = "";
    const char *start = text + strspn(text, " ");
    sscanf(start, "%127[A-Z0-9_]", name);
    bool extends = name[0] && !text_after(name, "SLOTMEM") && find_reference(start, name);
    fputs(text, out);
    if (!extends)
        return;
    print_with_prefix(out, text_equal(name, "DAEMON_LIST") ? "MASTER." : FORMAT("%s.", daemon),
                      name, start);
    bool of_slots = text_equal(daemon, "STARTD") && !text_after(name, "STARTD_");
    for (int type = 1; of_slots && type <= SLOT_TYPES; type++)
        print_with_prefix(out, FORMAT("SLOT_TYPE_%d_", type), name, start);
}

/* These settings are in the shipped drop-ins, now or as released, and in no file of a site's own.
 */
static void find_copies(struct plan *plan, const char *dir) {
    static const char STEP[] = "Keep any SLOTMEM_ setting that you changed in a file of your own, "
                               "delete the copy, and run condor_reconfig.";
    struct formatted files = text_formatted("%s/*[!~]", dir);
    if (choice_has_node_policy(&plan->choice))
        plan_find_copies(plan, files.text, "^ *STARTD_CRON_SLOTMEM_EXECUTABLE *=",
                         "is a copy of 50-slotmem.conf, so the startd gets those terms twice",
                         STEP);
    if (choice_resizing(&plan->choice))
        plan_find_copies(plan, files.text, "^ *(SLOTMEM_RESIZER_ARGS|JOB_TRANSFORM_Slotmem) *@?=",
                         "is a copy of 50-slotmem-schedd.conf, so HTCondor gets those terms twice",
                         STEP);
}

static void print_drop_in(struct plan *plan, FILE *out, const char *name, const char *daemon) {
    AUTO_FREE char *text = plan_read_shipped(plan, name);
    fprintf(out, "\n#### From %s/share/slotmem/%s\n", paths_prefix(), name);
    /* The opening comment says how to copy the file by hand. */
    const char *rest = text;
    while (rest && *rest == '#')
        rest += statement_length(rest);
    for (; rest && *rest; rest += statement_length(rest)) {
        char *statement = strndup(rest, statement_length(rest));
        if (!statement)
            return (void)plan_fail(plan, "out of memory");
        print_statement(out, statement, daemon);
        free(statement);
    }
}

/* Finds the directory for setup's own file. Returns whether the hook can be used: it cannot where
 * one of the site's local files sets LOCAL_CONFIG_DIR, and the last of those is then read last. */
static bool find_config_dir(struct plan *plan, char *dir, size_t size) {
    struct condor condor = condor_find_tools("", -1);
    struct setting dirs;
    text_format(dir, size, USUAL_DIR);
    if (plan->root[0])
        return true;
    AUTO_FREE char *sources = CONDOR_RUN(&condor, "condor_config_val", "-config");
    if (!sources || !condor_read_setting(&condor, "tool", "LOCAL_CONFIG_DIR", &dirs))
        return plan_fail(plan, "HTCondor cannot read its config: %s", condor.problem);
    *strchrnul(dirs.source, ',') = '\0';
    if (text_equal(basename(dirs.source), HOOK_NAME))
        return text_format(dir, size, "%s", dirname(dirs.source));
    if (!dirs.defined)
        return plan_fail(plan,
                         "HTCondor reads no config directory: set LOCAL_CONFIG_DIR = " USUAL_DIR);
    for (char *rest = dirs.value, *each; (each = strsep(&rest, ", "));)
        if (each[0] == '/' && !text_equal(each, LAST_DIR))
            text_format(dir, size, "%s", each);
    const char *first = strchr(sources, '/');
    return first && text_after(first, FORMAT("%s\n", dirs.source));
}

void condor_plan(struct plan *plan) {
    const struct choice *choice = &plan->choice;
    bool node = choice_has_node_policy(choice),
         overcommits = choice->policy[OVERCOMMIT] == POLICY_LIVE;
    const struct {
        const char *name, *daemon;
        bool wanted;
    } parts[] = {
        {"condor/50-slotmem.conf", "STARTD", node},
        {"condor/50-slotmem-schedd.conf", "SCHEDD", choice_resizing(choice) != POLICY_OFF},
        {"condor/50-slotmem-overcommit.conf", "STARTD", overcommits && choice->execute},
        {"condor/50-slotmem-second-start.conf", "SCHEDD", overcommits && choice->submit},
        {"condor/50-slotmem-peaks.conf", "SHADOW", choice->submit && !choice_resizing(choice)},
    };
    AUTO_FREE char *text = NULL;
    size_t length;
    FILE *out = open_memstream(&text, &length);
    if (!out)
        return (void)plan_fail(plan, "out of memory");
    fputs(SETUP_HEADER "# Set the SLOTMEM_ settings in any file of your own.\n", out);
    /* Written so, HTCondor can still name the line of the site's that overrules the mode. */
    if (choice_resizing(choice) && choice->learn)
        fprintf(out, "if ! defined SLOTMEM_LEARN\n  SLOTMEM_LEARN = %s\nendif\n",
                LEARN_MODE_NAMES[choice->learn]);
    else if (choice_resizing(choice))
        fprintf(out, "SLOTMEM_LEARN = %s\n", choice->policy[LEARN] ? "$(SLOTMEM_LEARN:up)" : "off");
    if (choice_resizing(choice) == POLICY_DRY_RUN)
        fputs("SLOTMEM_DRY_RUN = true\n", out);
    if (choice_resizing(choice) && choice->policy[LEARN] == POLICY_DRY_RUN)
        fputs("SLOTMEM_LEARN_DRY_RUN = true\n", out);
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        if (parts[i].wanted)
            print_drop_in(plan, out, parts[i].name, parts[i].daemon);
    fclose(out);

    /* In this order, a daemon that starts in between finds the terms once or twice, never none. */
    char dir[DIR_SIZE];
    bool hooked = find_config_dir(plan, dir, sizeof dir);
    TEXT_FORMAT(plan->terms_path, "%s/" TERMS_NAME, hooked ? LAST_DIR : dir);
    plan_want(plan, plan->terms_path, text);
    if (hooked)
        plan_want(plan, FORMAT("%s/" HOOK_NAME, dir), HOOK);
    find_copies(plan, dir);
}

static char *list_site_files(struct condor *condor) {
    char *text = CONDOR_RUN(condor, "condor_config_val", "-config");
    char *end = text;
    for (char *rest = text, *line; text && (line = text_split(&rest, '\n'));)
        if (line[0] == '\t' && !strstr(line, "slotmem")) {
            size_t length = strlen(line);
            end = (char *)memmove(end, line, length) + length;
        }
    if (text)
        *end = '\0';
    return text;
}

char *condor_site_files(void) {
    struct condor condor = condor_find_tools("", -1);
    return list_site_files(&condor);
}

static void refuse_lost_term(void *context, const char *setting, const char *source) {
    struct plan *plan = context;
    plan_fail(plan,
              "%s would lack slotmem's part, as it is set in %s. Build it on its earlier value "
              "there, or end the last file that HTCondor reads with: include ifexist : %s",
              setting, source[0] ? source : "a file that is read after slotmem's",
              plan->terms_path);
}

bool condor_check(struct plan *plan, const char *site_files_before) {
    const struct choice *choice = &plan->choice;
    struct condor condor = condor_find_tools("", -1);
    AUTO_FREE char *sources = list_site_files(&condor);
    if (!sources ||
        (choice_has_node_policy(choice) &&
         !terms_lost_in_startd(&condor, refuse_lost_term, plan)) ||
        (choice_resizing(choice) && !terms_lost_in_master(&condor, refuse_lost_term, plan)))
        return plan_fail(plan, "HTCondor cannot read the new config: %s", condor.problem);
    /* Once the hook is there, it is too late to learn what the site's config reads without it. */
    if (site_files_before && !plan->before && !text_equal(sources, site_files_before))
        return plan_fail(plan,
                         "HTCondor would no longer read the same files of the site's. Does one of "
                         "them build a path on $(LOCAL_CONFIG_DIR)?");
    return !plan->problem[0];
}

struct formatted condor_overruled_learn(const struct choice *choice) {
    struct condor condor = condor_find_tools("", -1);
    struct setting mode;
    if (!choice->submit || !choice->learn ||
        !condor_read_setting(&condor, "schedd", "SLOTMEM_LEARN", &mode) || !mode.defined ||
        choice_learn_mode(mode.value) == choice->learn)
        return (struct formatted){""};
    return text_formatted("SLOTMEM_LEARN = %.32s in %s overrules `setup --learn %s`.", mode.value,
                          mode.source, LEARN_MODE_NAMES[choice->learn]);
}

bool condor_check_learn(struct plan *plan, bool names_mode) {
    struct formatted overruled = condor_overruled_learn(&plan->choice);
    if (overruled.text[0] && names_mode)
        return plan_fail(plan, "%s " OVERRULED_LEARN_STEP, overruled.text);
    if (overruled.text[0])
        plan_note(plan, "Warning: %s " OVERRULED_LEARN_STEP "\n", overruled.text);
    return true;
}
