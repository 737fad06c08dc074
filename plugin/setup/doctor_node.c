/* The checks on collectd and on slotmem's own files. */
#include "action/mode.h"
#include "action/pause.h"
#include "base/trust.h"
#include "setup/checks.h"
#include "setup/collectd.h"
#include "store/heartbeat.h"
#include "store/journal.h"

#include <linux/capability.h>

enum { MAPS_LIMIT = 16 << 20 };

/* These are the capabilities that contrib/systemd/slotmem.conf grants. */
static const struct {
    const char *name, *loss;
    int number;
    bool to_measure;
} CAPABILITIES[] = {
    {"CAP_SYS_PTRACE", "look inside jobs' processes", CAP_SYS_PTRACE, true},
    {"CAP_DAC_READ_SEARCH", "read jobs' environments and directories", CAP_DAC_READ_SEARCH, true},
    {"CAP_SYSLOG", "read OOM kills in the kernel's log", CAP_SYSLOG, false},
    {"CAP_KILL", "vacate a job or reap leftovers", CAP_KILL, false},
    {"CAP_SETUID", "remove a leftover SysV segment as its owner", CAP_SETUID, false},
    {"CAP_CHOWN", "lend idle memory, or lend at the moment of need", CAP_CHOWN, false},
    {"CAP_SYS_RESOURCE", "lend idle memory", CAP_SYS_RESOURCE, false},
    {"CAP_DAC_OVERRIDE", "lend idle memory", CAP_DAC_OVERRIDE, false},
};

/* Opens /proc/PID of the collectd that wrote the snapshot, or else of any. Returns -1 for none. */
static int open_collectd(void) {
    const struct sampler *sampler = doctor.sampler;
    const json_t *snapshot = doctor.snapshot;
    pid_t pid = (pid_t)get_count(snapshot, "collectd_pid");
    if (!proc_is_alive(sampler->host.proc, pid, get_count(snapshot, "collectd_ticks")))
        pid = 0;
    VEC_EACH (process, &sampler->ledger.processes)
        if (!pid && !process->verdict.job && !process->defunct &&
            text_equal(process->name, "collectd"))
            pid = process->pid;
    return pid ? proc_open(sampler->host.proc, pid) : -1;
}

/* Its arguments are the prefix and the file's name. */
#define COPY_DROP_IN                                                                               \
    "Copy %s/share/slotmem/systemd/%s to /etc/systemd/system/collectd.service.d/, reload systemd " \
    "and restart collectd."

/* A dry run counts, so that the admin hears of a lack before going live. */
static bool would_set_oom_scores(void) {
    const struct cgroup_tree *tree = &doctor.sampler->host.cgroups;
    const char *lending = get_text(doctor.snapshot, "lending");
    return tree->found && !tree->v1 && lending[0] && !strstr(lending, "Lend is off");
}

void doctor_privileges(void) {
    if (!doctor.sampler->host.can_inspect)
        doctor_unknown("Run it as root.", "This user cannot make every check.");
    AUTO_CLOSE int collectd = open_collectd();
    char status[8192] = "";
    file_peek(collectd, "status", status, sizeof status);
    const char *line = strstr(status, "\nCapEff:");
    if (!line) {
        doctor_unknown("See the plugins, below.", "No collectd is in sight.");
        return;
    }
    uint64_t held = strtoull(line + strlen("\nCapEff:"), NULL, 16);
    if (held >> CAP_DAC_OVERRIDE & 1)
        held |= 1U << CAP_DAC_READ_SEARCH;
    if (!would_set_oom_scores())
        held |= 1U << CAP_SYS_RESOURCE | 1U << CAP_DAC_OVERRIDE;
    bool complete = true;
    for (size_t i = 0; i < COUNT_OF(CAPABILITIES); i++) {
        if (held >> CAPABILITIES[i].number & 1)
            continue;
        complete = false;
        doctor_say(CAPABILITIES[i].to_measure ? GRADE_FAULT : GRADE_WARNING,
                   FORMAT(COPY_DROP_IN " It must run as root.", paths_prefix(), "slotmem.conf"),
                   "collectd lacks %s, so it cannot %s.", CAPABILITIES[i].name,
                   CAPABILITIES[i].loss);
    }
    if (complete)
        doctor_ok("collectd has the capabilities that it needs.");
}

/* A cgroup has no more protection than each one above it. This shortens the path as it goes. */
static bool is_protected(const struct cgroup_tree *tree, char *path) {
    bool protected = path[1];
    for (char *slash; protected && (slash = strrchr(path, '/')); *slash = '\0') {
        char text[32];
        AUTO_CLOSE int cgroup = cgroup_open(tree, path);
        protected = file_peek(cgroup, "memory.min", text, sizeof text) > 0 && text[0] != '0';
    }
    return protected;
}

static void check_acting(int collectd) {
    enum actions_mode mode = actions_mode(paths_run_dir(), doctor.sampler->host.boot_id);
    if (pause_is_on(paths_run_dir(), paths_state_dir()))
        doctor_warning("Run `slotmem resume`.", "Actions are paused.");
    else
        doctor_ok("notify_slotmem is loaded. Its actions: %s.", ACTIONS_MODE_NAMES[mode]);
    const struct cgroup_tree *tree = &doctor.sampler->host.cgroups;
    char path[CGROUP_SIZE];
    if (!tree->found || tree->v1 || proc_read_cgroup(collectd, false, path, sizeof path) ||
        is_protected(tree, path))
        return;
    doctor_warning(
        "Run `slotmem setup --policy NAME`, which adds slotmem-memory.conf to collectd's unit.",
        "No RAM is kept for collectd, so an action may time out when the node has none.");
}

static void check_loaded(int collectd) {
    AUTO_FREE char *maps = NULL;
    if (!doctor.sampler->host.can_inspect || file_load(collectd, "maps", MAPS_LIMIT, &maps) < 0) {
        doctor_unknown("Run it as root.", "collectd's plugins cannot be listed.");
        return;
    }
    if (strstr(maps, "slotmem.so (deleted)"))
        doctor_fault("Run `systemctl restart collectd`.",
                     "collectd runs a plugin whose file has since been replaced or removed.");
    else if (strstr(maps, "/notify_slotmem.so"))
        check_acting(collectd);
    else
        doctor_ok("notify_slotmem is not loaded, so nothing acts.");
    struct formatted chain = collectd_find_line(
        &doctor.setup, "^[ \t]*(<Chain[ \t]+\"?PostCache[\">]|PostCacheChain[ \t])");
    if (strstr(maps, "/rrdtool.so") && chain.text[0] &&
        !plan_find_site_file(&doctor.setup, chain.text, "^[ \t]*Plugin[ \t].*slotmem").text[0])
        doctor_warning(
            "Unload rrdtool, or keep them from it in that chain: see \"File writers\" in "
            "install.md.",
            "The post-cache chain in %s lets slots' series reach rrdtool, which keeps a "
            "file for ever for each owner and program that a slot has had.",
            chain.text);
}

void doctor_plugins(void) {
    AUTO_CLOSE int collectd = open_collectd();
    const json_t *snapshot = doctor.snapshot;
    /* With hidepid, an ordinary user sees no collectd, and only its snapshot. */
    if (snapshot && (collectd >= 0 || !doctor.sampler->host.can_inspect)) {
        doctor_ok("collectd measures every %g s.", get_number(snapshot, "interval"));
        struct sample_timing timing = heartbeat_timing(snapshot);
        if (sampling_is_slow(&timing))
            doctor_warning("See whether the node is thrashing, or raise Interval.",
                           "A sample takes %.0f s, so alerts and actions come late.", timing.took);
        check_loaded(collectd);
    } else if (collectd >= 0) {
        doctor_fault("Put `LoadPlugin slotmem` in its config, restart it, and read its log. If you "
                     "have set RunDir, set SLOTMEM_RUN_DIR to the same.",
                     "collectd runs, but has written no recent sample to %s.", paths_run_dir());
    } else {
        doctor_fault("Run `systemctl start collectd`. If it stops again, its log names the cause.",
                     "collectd does not run, so nothing is recorded and no alert is raised.");
    }
}

static void check_storage(const char *dir, const char *loss) {
    const char *obstacle = journal_obstacle(dir);
    if (obstacle)
        doctor_fault("Make room, and let root alone write there.",
                     "Nothing can be stored in %s: %s. %s", dir, obstacle, loss);
    else
        doctor_ok("Nothing keeps slotmem from writing in %s.", dir);
}

void doctor_storage(void) {
    check_storage(paths_state_dir(),
                  "A pause, and the latest decisions, may not outlast a reboot.");
    check_storage(paths_run_dir(), "The machine ad and the scripts get no figures.");
}

/* Many scripts may share one fault, such as a directory, and `said` keeps it from repeating. */
static void check_script(const char *path, json_t *said) {
    char why[PATH_MAX];
    int error = trust_program(path, why, sizeof why);
    if (!error || json_object_get(said, why))
        return;
    json_object_set_new_nocheck(said, why, json_true());
    if (error == -EACCES && geteuid())
        doctor_unknown("Run it as root.", "%s.", why);
    else if (error == -ENOENT)
        doctor_fault("Put it back, or install slotmem again.", "%s cannot be run: %s.", path, why);
    else
        doctor_fault("Give that to root alone: chown root, chmod go-w, and chmod +x for a script.",
                     "%s is not fit to run as root: %s.", path, why);
}

static void check_installed_scripts(json_t *said) {
    struct formatted path = text_formatted("%s/libexec/slotmem", paths_prefix());
    AUTO_CLOSEDIR DIR *dir = opendir(path.text);
    if (!dir)
        doctor_warning("Install slotmem, and run the installed command.", "%s: %s.", path.text,
                       strerror(errno));
    /* `make install` may have left files of an earlier version here, which nothing can run. */
    for (const struct dirent *entry; dir && (entry = readdir(dir));)
        if (entry->d_name[0] != '.' && faccessat(dirfd(dir), entry->d_name, X_OK, 0) == 0)
            check_script(FORMAT("%s/%s", path.text, entry->d_name), said);
    if (dir && !json_object_size(said))
        doctor_ok("Only root can change the installed scripts.");
}

/* `make install` leaves an earlier release's script in place, so such an action may not be off. */
static bool is_from_before_lend(const json_t *action) {
    struct formatted command = text_formatted("%s ", get_text(action, "command"));
    const char *off = get_text(action, "off");
    return strstr(command.text, "/slotmem/grow ") || strstr(command.text, "/slotmem grow ") ||
           strcasestr(off, "no alert \"roomy\"") || strcasestr(off, "no alert \"nearly-full\"");
}

static void check_action(const json_t *action) {
    const char *name = get_text(action, "name");
    const char *off = get_text(action, "off");
    if (is_from_before_lend(action))
        doctor_fault("Run `slotmem setup`, if that wrote the action. In a config of your own, put "
                     "`Lend true` in its place, and restart collectd.",
                     "`grow` and the alerts \"roomy\" and \"nearly-full\" are gone, so nothing "
                     "comes of the action \"%s\"%s.",
                     name, collectd_place_of(&doctor.setup, "action", name).text);
    else if (off[0])
        doctor_fault(text_after(off, "Exec")
                         ? "Put the script back, or give it to root alone: chown root, chmod go-w, "
                           "chmod +x. The action then comes on by itself."
                         : "Mend that in collectd's config, and restart collectd.",
                     "The action \"%s\" is off: %s.", name, off);
}

void doctor_scripts(void) {
    json_auto_t *said = json_object();
    check_installed_scripts(said);
    char search_path[] = SCRIPT_PATH;
    char why[PATH_MAX];
    for (char *rest = search_path, *each; (each = strsep(&rest, ":"));)
        if (trust_path(each, why, sizeof why) == -EPERM)
            doctor_warning("Give it to root alone: chown root, chmod go-w.",
                           "Scripts look for commands in %s, and %s.", each, why);
    JSON_EACH (action, doctor.actions)
        check_action(action);
}
