#include "sample/emptying.h"

#include "condor/names.h"

#include <libgen.h>
#include <poll.h>
#include <pthread.h>
#include <sys/eventfd.h>
#include <sys/inotify.h>

enum { MAX_WATCHED_BASES = 32, DIRECTORY_EVENTS = IN_CREATE | IN_DELETE | IN_ONLYDIR };

struct watch {
    int number; /* -1 for a base that does not exist. */
    char path[CGROUP_SIZE];
    double since;
};

struct watcher {
    struct cgroup_tree tree;
    double (*uptime)(void);
    int inotify, stop, ready;
    pthread_mutex_t lock; /* It protects the fields below. */
    VEC(struct watch) bases, cgroups;
    last_readings readings;
    bool said_no_watch;
};

static int add_watch(struct watcher *watcher, const char *path, const char *file, uint32_t mask) {
    const char *below = path_below(path, watcher->tree.top);
    if (!below)
        return -1;
    int number =
        inotify_add_watch(watcher->inotify, FORMAT("%s%s%s", watcher->tree.dir, below, file), mask);
    if (number < 0 && errno == ENOSPC)
        LOG_ONCE(&watcher->said_no_watch, LOG_WARNING,
                 "cannot watch jobs' cgroups, so their last moments go unmeasured: raise "
                 "fs.inotify.max_user_watches");
    return number;
}

static void read_if_empty(struct watcher *watcher, struct watch *cgroup) {
    const char *path = cgroup->path;
    struct last_reading reading = {.at = watcher->uptime(), .since = cgroup->since};
    /* A cgroup is also empty before its job has entered it. */
    if (watcher->readings.count < MAX_LAST_READINGS && cgroup_is_empty(&watcher->tree, path) &&
        !cgroup_read(&watcher->tree, path, &reading.memory) && reading.memory.faulted_bytes > 0 &&
        TEXT_COPY(reading.path, path) && VEC_ADD(&watcher->readings, reading)) {
        cgroup->since = NAN;
        eventfd_write(watcher->ready, 1);
    }
}

/* The kernel keeps a watch after its cgroup has been removed. */
static void forget_cgroup(struct watcher *watcher, const char *path) {
    struct watch *known = VEC_FIND(each, &watcher->cgroups, text_equal(each->path, path));
    if (!known)
        return;
    inotify_rm_watch(watcher->inotify, known->number);
    *known = watcher->cgroups.at[--watcher->cgroups.count];
}

/* Any cgroup with an '@' in its name may be a slot's, and is watched. The sample decides later
 * whether it really is one. */
static struct watch *watch_cgroup(struct watcher *watcher, const char *path) {
    struct watch watch = {.since = watcher->uptime()};
    if ((!strchr(strrchr(path, '/'), '@') && !cgroup_of_container(path)) ||
        !TEXT_COPY(watch.path, path))
        return NULL;
    watch.number = add_watch(watcher, path, "/cgroup.events", IN_MODIFY);
    if (watch.number < 0 || VEC_FIND(known, &watcher->cgroups, known->number == watch.number))
        return NULL;
    forget_cgroup(watcher, path);
    return VEC_ADD(&watcher->cgroups, watch);
}

/* HTCondor makes the base for its first job, so the base's parent is watched as well. */
static void watch_base(struct watcher *watcher, struct watch *base, bool events_lost) {
    struct watch above = *base;
    add_watch(watcher, dirname(above.path), "", DIRECTORY_EVENTS);
    int number = add_watch(watcher, base->path, "", DIRECTORY_EVENTS);
    if (number == base->number && !events_lost)
        return;
    if (number != base->number)
        inotify_rm_watch(watcher->inotify, base->number);
    base->number = number;
    AUTO_CLOSE int cgroup = cgroup_open(&watcher->tree, base->path);
    AUTO_CLOSEDIR DIR *dir = cgroup < 0 ? NULL : file_open_dir(cgroup, ".");
    for (struct dirent *found; dir && (found = readdir(dir));)
        if (found->d_type == DT_DIR && found->d_name[0] != '.')
            watch_cgroup(watcher, FORMAT("%s/%s", base->path, found->d_name));
}

static void take_event(struct watcher *watcher, const struct inotify_event *event) {
    struct watch *cgroup = VEC_FIND(each, &watcher->cgroups, each->number == event->wd);
    const struct watch *base = VEC_FIND(each, &watcher->bases, each->number == event->wd);
    if (cgroup) {
        read_if_empty(watcher, cgroup);
    } else if (base && event->len) {
        struct formatted path = text_formatted("%s/%s", base->path, event->name);
        if (event->mask & IN_DELETE)
            forget_cgroup(watcher, path.text);
        else if ((cgroup = watch_cgroup(watcher, path.text)))
            read_if_empty(watcher, cgroup);
    } else if (event->mask & (IN_CREATE | IN_Q_OVERFLOW)) {
        VEC_EACH (each, &watcher->bases)
            watch_base(watcher, each, event->mask & IN_Q_OVERFLOW);
    }
}

static void follow_events(void *data) {
    struct watcher *watcher = data;
    struct pollfd sources[] = {{watcher->inotify, POLLIN, 0}, {watcher->stop, POLLIN, 0}};
    while (poll(sources, COUNT_OF(sources), -1) < 0 || !sources[1].revents) {
        _Alignas(struct inotify_event) char events[4096];
        ssize_t length = read(watcher->inotify, events, sizeof events);
        pthread_mutex_lock(&watcher->lock);
        for (ssize_t at = 0; at < length;) {
            const struct inotify_event *event = (const struct inotify_event *)(events + at);
            take_event(watcher, event);
            at += (ssize_t)(sizeof *event + event->len);
        }
        pthread_mutex_unlock(&watcher->lock);
    }
}

static void free_watcher(void *data) {
    struct watcher *watcher = data;
    file_close(&watcher->inotify);
    file_close(&watcher->stop);
    file_close(&watcher->ready);
    VEC_FREE(&watcher->bases);
    VEC_FREE(&watcher->cgroups);
    VEC_FREE(&watcher->readings);
    free(watcher);
}

struct task *emptying_start(const struct cgroup_tree *tree, double (*uptime)(void)) {
    struct watcher *watcher = malloc(sizeof *watcher);
    if (!watcher)
        return NULL;
    *watcher = (struct watcher){*tree,
                                uptime,
                                inotify_init1(IN_NONBLOCK | IN_CLOEXEC),
                                eventfd(0, EFD_CLOEXEC),
                                eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC),
                                .lock = PTHREAD_MUTEX_INITIALIZER};
    if (watcher->inotify >= 0 && watcher->stop >= 0 && watcher->ready >= 0)
        return task_start(follow_events, free_watcher, watcher);
    free_watcher(watcher);
    return NULL;
}

void emptying_stop(struct task **task) {
    const struct watcher *watcher = task_peek(*task);
    if (watcher && eventfd_write(watcher->stop, 1) == 0)
        task_result(*task, 1);
    task_release(task);
}

void emptying_watch(struct task *task, const char *base) {
    struct watcher *watcher = task_peek(task);
    struct watch added = {.number = -1};
    if (!watcher || !TEXT_COPY(added.path, base))
        return;
    pthread_mutex_lock(&watcher->lock);
    struct watch *known = VEC_FIND(each, &watcher->bases, text_equal(each->path, base));
    if (!known && watcher->bases.count < MAX_WATCHED_BASES)
        known = VEC_ADD(&watcher->bases, added);
    if (known)
        watch_base(watcher, known, false);
    pthread_mutex_unlock(&watcher->lock);
}

int emptying_descriptor(struct task *task) {
    const struct watcher *watcher = task_peek(task);
    return watcher ? watcher->ready : -1;
}

void emptying_take(struct task *task, last_readings *out) {
    struct watcher *watcher = task_peek(task);
    if (!watcher)
        return;
    pthread_mutex_lock(&watcher->lock);
    eventfd_read(watcher->ready, &(eventfd_t){0});
    VEC_EACH (reading, &watcher->readings)
        if (out->count < MAX_LAST_READINGS)
            VEC_ADD(out, *reading);
    VEC_FREE(&watcher->readings);
    pthread_mutex_unlock(&watcher->lock);
}
