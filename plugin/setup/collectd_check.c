/* `collectd -t` reads no config in 5.12. `collectd -T` goes on to start every plugin, which would
 * take the ports of the collectd that runs and send values twice. But between reading the config
 * and starting the plugins, collectd changes to its BaseDir, and exits if it cannot. So the check
 * includes the site's config, and then sets a BaseDir that cannot exist. */
#include "setup/collectd_check.h"

#include "setup/collectd.h"
#include "setup/program.h"
#include "store/paths.h"

#include <sys/inotify.h>
#include <sys/mman.h>

/* collectd logs this path, so it tells a reader of the site's log what has happened. */
#define STOP_DIR "/dev/null/slotmem setup has checked the config, and stops here"
#define LOG_HERE                                                                                   \
    "<Plugin logfile>\nFile stderr\nLogLevel info\nTimestamp false\nPrintSeverity "                \
    "true\n</Plugin>\n"

struct check_result {
    bool passed;
    char errors[1500];
    char notes[4096];
};

static bool has_config(const struct plan *plan) {
    return plan_exists(plan, collectd_main_file(plan));
}

static bool is_policy_file(const struct plan *plan, const struct change *change) {
    return text_after(change->path, collectd_dir(plan));
}

static bool print_config(int file, const struct plan *plan, bool with_additions) {
    /* collectd reads its default types last, and logs an error if asked for one before any. */
    bool whole =
        dprintf(file,
                "LoadPlugin logfile\n" LOG_HERE
                "TypesDB \"%s/share/collectd/types.db.d/slotmem.db\"\nInclude \"%s%s\"\n",
                paths_prefix(), has_config(plan) ? collectd_main_file(plan) : collectd_dir(plan),
                has_config(plan) ? "" : "/*.conf") > 0;
    VEC_EACH (change, &plan->changes)
        if (with_additions && is_policy_file(plan, change) && !change->old_text)
            whole &= dprintf(file, "%s\n", change->text) > 0;
    /* At these blocks slotmem's plugins make the checks that otherwise wait for their start.
     * collectd passes over the block of a plugin that is not loaded. */
    return whole && dprintf(file, LOG_HERE "<Plugin slotmem \"check\">\n</Plugin>\n"
                                           "<Plugin notify_slotmem \"check\">\n</Plugin>\n"
                                           "BaseDir \"" STOP_DIR "\"\n") > 0;
}

static void append_once(char *lines, size_t size, const char *line) {
    if (!strstr(lines, line))
        text_append(lines, size, "%s", line);
}
#define APPEND_ONCE(lines, ...) append_once(lines, sizeof(lines), FORMAT(__VA_ARGS__))

/* A line may come twice, from the logfile plugin and from slotmem's copy of the log. */
static void read_line(struct plan *plan, const char *line, struct check_result *check) {
    char kind[16];
    char name[128];
    char policy[32];
    const char *own = strstr(line, "slotmem: ");
    own = own ? own + strlen("slotmem: ") : "";
    if (strstr(line, STOP_DIR))
        check->passed |= strstr(line, "Unable to change to directory") != NULL;
    else if (strstr(own, " gives way to the site's own") &&
             sscanf(own, "%15s \"%127[^\"]\" of policy %31s", kind, name, policy) == 3)
        APPEND_ONCE(check->notes, "The site's own %s \"%s\"%s%s takes the place of %s's.\n", kind,
                    name, collectd_place_of(plan, kind, name).text,
                    collectd_place_of(plan, kind, name).text[0] ? "," : "", policy);
    else if (strstr(own, " is off: "))
        APPEND_ONCE(check->notes, "Warning: %s\n", own);
    else if (text_after(line, "[error] "))
        APPEND_ONCE(check->errors, "\n  %s", text_after(line, "[error] "));
    else if (line[0] != '[' && !strstr(line, "successfully loaded") &&
             !strstr(line, "Parsing the config file failed"))
        APPEND_ONCE(check->errors, "\n  %s", line);
}

static struct check_result try_config(struct plan *plan, bool with_additions) {
    struct check_result check = {0};
    /* A file in memory leaves nothing behind if setup is killed. */
    AUTO_CLOSE int file = memfd_create("collectd.conf", MFD_CLOEXEC);
    if (file < 0 || !print_config(file, plan, with_additions)) {
        plan_fail(plan, "cannot write a config to check: %s", strerror(errno));
        return check;
    }
    struct child_result result = program_result(CONDOR_WORDS(
        "SLOTMEM_CHECK=1", "collectd", "-T", "-B", "-C", FORMAT("/proc/%d/fd/%d", getpid(), file)));
    for (char *rest = result.output, *line; result.output && (line = text_split(&rest, '\n'));)
        read_line(plan, line, &check);
    /* Status 1 is collectd's own. With any other, it has given no verdict on the config. */
    if (result.end != CHILD_EXITED || result.code != 1) {
        char how[128];
        child_describe(&result, PROGRAM_SECONDS, how, sizeof how);
        check.passed = plan_fail(plan, "collectd cannot check its config: %s%s", how, check.errors);
    }
    if (!check.passed && !check.errors[0])
        TEXT_COPY(check.errors, "\n  collectd's log has the reason.");
    free(result.output);
    return check;
}

/* A machine that is rid of its policies need not have collectd any more. */
static bool is_needed(const struct plan *plan) {
    return choice_has_node_policy(&plan->choice) ||
           (has_config(plan) && access("/usr/sbin/collectd", X_OK) == 0 &&
            VEC_FIND(change, &plan->changes, is_policy_file(plan, change)));
}

static bool blame_site(struct plan *plan, const struct check_result *check) {
    return plan_fail(plan,
                     "collectd refuses its config even without setup's changes. Mend %s or "
                     "what it includes:%s",
                     collectd_main_file(plan), check->errors);
}

static bool blame_changes(struct plan *plan, const struct check_result *check) {
    return plan_fail(plan, "collectd would refuse its config with these changes:%s", check->errors);
}

bool collectd_check_ahead(struct plan *plan) {
    /* A file that is to be replaced or removed may be the very one that collectd refuses. */
    bool replaces =
        VEC_FIND(change, &plan->changes, is_policy_file(plan, change) && change->old_text);
    if (!is_needed(plan))
        return true;
    struct check_result with = try_config(plan, true);
    if (with.passed || plan->problem[0])
        return with.passed;
    struct check_result without = try_config(plan, false);
    if (without.passed || !replaces)
        return without.passed ? blame_changes(plan, &with) : blame_site(plan, &without);
    plan_note(plan, "collectd refuses its config without these changes:%s\n", without.errors);
    return !plan->problem[0];
}

/* Only collectd knows what its Include lines come to, so this watches which files it opens. */
static bool watch_policies(const struct plan *plan, int watcher, int watches[NODE_POLICIES]) {
    bool watching = watcher >= 0;
    for (int policy = 0; watching && policy < NODE_POLICIES; policy++)
        if (choice_on_node(&plan->choice, policy)) {
            watches[policy] = inotify_add_watch(watcher, collectd_policy_file(plan, policy).text,
                                                IN_OPEN | IN_ONESHOT);
            watching = watches[policy] > 0;
        }
    return watching;
}

static bool were_all_opened(int watcher, int watches[NODE_POLICIES]) {
    struct inotify_event event;
    while (read(watcher, &event, sizeof event) == sizeof event)
        for (int policy = 0; policy < NODE_POLICIES; policy++)
            watches[policy] = watches[policy] == event.wd ? 0 : watches[policy];
    bool all = true;
    for (int policy = 0; policy < NODE_POLICIES; policy++)
        all &= !watches[policy];
    return all;
}

bool collectd_check(struct plan *plan) {
    if (!is_needed(plan))
        return true;
    int watches[NODE_POLICIES] = {0};
    AUTO_CLOSE int watcher = inotify_init1(IN_CLOEXEC | IN_NONBLOCK);
    bool watching = watch_policies(plan, watcher, watches);
    struct check_result check = try_config(plan, false);
    if (!check.passed)
        return VEC_FIND(change, &plan->changes, is_policy_file(plan, change))
                   ? blame_changes(plan, &check)
                   : blame_site(plan, &check);
    if (watching && !were_all_opened(watcher, watches))
        return plan_fail(plan,
                         "collectd would not read the policies. Add to %s: Include "
                         "\"%s/slotmem*.conf\"",
                         collectd_main_file(plan), collectd_dir(plan));
    if (!watching)
        plan_note(plan,
                  "It is not known whether collectd includes the policies: inotify failed.\n");
    plan_note(plan, "%s", check.notes);
    return true;
}

void collectd_check_old_config(struct plan *plan) {
    struct formatted problem = text_formatted("%s", plan->problem);
    plan->problem[0] = '\0';
    struct check_result check = try_config(plan, false);
    if (check.passed)
        plan_fail(plan, "%s", problem.text);
    else
        blame_site(plan, &check);
}
