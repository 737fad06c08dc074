#include "linux/oom_score.h"

#include "linux/proc.h"

/* A job makes the processes and the cgroups below its own, and other jobs wait for the walk. */
enum { MAX_DEPTH = 16, MAX_PASSES = 6, PROCS_LIMIT = 8 << 20 };
static const double MAX_SECONDS = 0.25;

struct walk {
    const struct host *host;
    const char *path;
    int score;
    bool rewrites; /* A process that has given itself the score could also take it back. */
    double until;
    unsigned changed;
};

/* The thread's own time is taken, since a busy node must not make the walk fail. */
static double spent(void) {
    return clock_read(CLOCK_THREAD_CPUTIME_ID);
}

static int set_process(struct walk *walk, pid_t pid) {
    char text[16];
    bool has_it =
        file_peek(walk->host->proc, FORMAT("%d/oom_score_adj", pid), text, sizeof text) > 0 &&
        strtol(text, NULL, 10) == walk->score;
    if (has_it && !walk->rewrites)
        return 0;
    if (spent() > walk->until)
        return -EAGAIN;
    /* The id may be another process's by now, so its cgroup is checked through the handle. */
    char path[PATH_MAX];
    AUTO_CLOSE int process = proc_open(walk->host->proc, pid);
    int error = process < 0 ? process : proc_read_cgroup(process, false, path, sizeof path);
    if (!error && path_below(path, walk->path)) {
        struct formatted line = text_formatted("%d\n", walk->score);
        AUTO_CLOSE int file = file_open_regular(process, "oom_score_adj", O_WRONLY | O_TRUNC, 0);
        error = file < 0 ? file : file_write_all(file, line.text, strlen(line.text));
        walk->changed += !error && !has_it;
    }
    return error == -ESRCH || error == -ENOENT ? 0 : error;
}

/* A cgroup may go during the walk, and a threaded one leaves its processes to its parent's list. */
static int unless_gone(ssize_t error) {
    return error >= 0 || error == -ENOENT || error == -ENODEV || error == -EOPNOTSUPP ? 0
                                                                                      : (int)error;
}

static int set_members(struct walk *walk, int cgroup) {
    AUTO_FREE char *list = NULL;
    ssize_t length = file_load(cgroup, "cgroup.procs", PROCS_LIMIT, &list);
    int error = unless_gone(length);
    uint64_t pid;
    for (const char *at = list; length > 0 && !error && text_digits(&at, &pid); at += *at == '\n')
        error = pid ? set_process(walk, (pid_t)pid) : 0;
    return error;
}

/* NOLINTNEXTLINE(misc-no-recursion): MAX_DEPTH bounds it. */
static int set_tree(struct walk *walk, int parent, const char *name, int depth) {
    if (depth > MAX_DEPTH || spent() > walk->until)
        return -E2BIG;
    AUTO_CLOSEDIR DIR *dir = file_open_dir(parent, name);
    if (!dir)
        return unless_gone(-errno);
    int error = set_members(walk, dirfd(dir));
    for (struct dirent *found; !error && (found = readdir(dir));)
        if (found->d_type == DT_DIR && !text_equal(found->d_name, ".") &&
            !text_equal(found->d_name, ".."))
            error = set_tree(walk, dirfd(dir), found->d_name, depth + 1);
    return error;
}

/* A process may fork before its turn, so the walk is repeated until it has nothing to change. */
int oom_score_set(const struct host *host, int cgroup, const char *path, int score) {
    double until = spent() + MAX_SECONDS;
    for (int pass = 0; pass < MAX_PASSES; pass++) {
        struct walk walk = {host, path, score, pass == 0, .until = until};
        int error = set_tree(&walk, cgroup, ".", 0);
        if (error || !walk.changed)
            return error;
    }
    return -EAGAIN;
}
