#include "action/reaper.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"

#include <errno.h>
#include <math.h>
#include <signal.h>
#include <sys/shm.h>
#include <unistd.h>

static const double GRACE_STEP_SECONDS = 0.2, KILL_STEP_SECONDS = 0.05, KILL_SECONDS = 10;
enum { MAX_FREEZES = 10 };

struct mark {
    pid_t pid;
    uint64_t start_ticks;
    int signal; /* The latest that it was sent. */
};

struct reaping {
    struct sampler *sampler;
    const struct reap_request *request;
    harvests *harvests;
    VEC(struct mark) marks;
    bool out_of_memory;
};

struct round {
    unsigned alive, signalled;
};

static const struct job *ended_job(const struct ledger *ledger, uint32_t serial,
                                   const struct reap_request *request) {
    const struct job *job = ledger_job(ledger, serial);
    if (!job || job->state != JOB_ENDED)
        return NULL;
    const struct user *user = ledger_user(ledger, job->uid);
    const char *login = user && user_name_is_known(user->name) ? user->name : "";
    return request->spares && request->spares(&job->subject.who, login, request->context) ? NULL
                                                                                          : job;
}

const struct job *reaper_target(const struct ledger *ledger, const struct process *process,
                                const struct reap_request *request) {
    bool killable = process_is_billed(process) && process->uid != UNKNOWN_UID &&
                    !process->defunct && !process->gone;
    return killable ? ended_job(ledger, process->job, request) : NULL;
}

const struct job *reaper_segment_target(const struct ledger *ledger, const struct segment *segment,
                                        const struct reap_request *request) {
    return segment->uid != 0 ? ended_job(ledger, segment->job, request) : NULL;
}

static struct harvest *harvest_of(struct reaping *reaping, const struct job *job) {
    if (!job)
        return NULL;
    VEC_EACH (harvest, reaping->harvests)
        if (harvest->serial == job->serial)
            return harvest;
    struct harvest *harvest = VEC_PUSH(reaping->harvests);
    reaping->out_of_memory |= !harvest;
    if (harvest) {
        *harvest = (struct harvest){job->serial, job->subject.who,
                                    .bytes_before = job->subject.value[SLOT_USED]};
        TEXT_COPY(harvest->owner, ledger_owner_of(&reaping->sampler->ledger, job));
    }
    return harvest;
}

static int by_process(const void *a, const void *b) {
    const struct mark *first = a;
    const struct mark *second = b;
    return first->pid != second->pid ? ORDER(first->pid, second->pid)
                                     : ORDER(first->start_ticks, second->start_ticks);
}

/* The first `sorted` marks are in order. */
static struct mark *mark_of(struct reaping *reaping, const struct process *process, size_t sorted) {
    struct mark key = {process->pid, process->start_ticks, 0};
    struct mark *mark =
        sorted ? bsearch(&key, reaping->marks.at, sorted, sizeof key, by_process) : NULL;
    if (!mark && (mark = VEC_PUSH(&reaping->marks)))
        *mark = key;
    reaping->out_of_memory |= !mark;
    return mark;
}

/* The user is read again through the handle: since the sample, it may have become root. */
static int send(int proc, const struct process *process, int signal) {
    AUTO_CLOSE int held = proc_hold(proc, process->pid, process->start_ticks);
    struct proc_status status;
    int error = held < 0 ? held : proc_read_status(held, &status);
    if (error)
        return error;
    if (status.uid == 0 || status.uid != process->uid)
        return -EPERM;
    error = proc_signal(held, signal);
    /* A stopped process would never see its TERM. */
    if (!error && signal == SIGTERM)
        proc_signal(held, SIGCONT);
    return error;
}

/* Sends the signal to each target that has not had it yet. */
static struct round signal_all(struct reaping *reaping, int signal) {
    const struct ledger *ledger = &reaping->sampler->ledger;
    struct round round = {0};
    if (!ledger->processes_known)
        return (struct round){.alive = 1};
    VEC_SORT(&reaping->marks, by_process);
    size_t sorted = reaping->marks.count;
    VEC_EACH (process, &ledger->processes) {
        struct harvest *harvest =
            harvest_of(reaping, reaper_target(ledger, process, reaping->request));
        struct mark *mark = harvest ? mark_of(reaping, process, sorted) : NULL;
        round.alive += mark != NULL;
        if (!mark || mark->signal == signal)
            continue;
        int error =
            reaping->request->dry_run ? 0 : send(reaping->sampler->host.proc, process, signal);
        if (!error) {
            harvest->processes += !mark->signal;
            mark->signal = signal;
            round.signalled++;
        } else if (error != -ESRCH) {
            harvest->error = -error;
        }
    }
    return round;
}

static void look_again(struct reaping *reaping, double pause_seconds) {
    clock_pause(pause_seconds);
    sampler_run(reaping->sampler, clock_uptime(), clock_wall());
}

/* Two empty looks, since a listing misses a child that is forked behind it. */
static void signal_until_gone(struct reaping *reaping, int signal, double seconds, double step) {
    double deadline = clock_uptime() + seconds;
    for (int empty = 0; empty < 2;) {
        empty = signal_all(reaping, signal).alive ? 0 : empty + 1;
        look_again(reaping, empty ? 0 : step);
        if (clock_uptime() >= deadline)
            return;
    }
}

static void end_processes(struct reaping *reaping) {
    signal_until_gone(reaping, SIGTERM, reaping->request->grace_seconds, GRACE_STEP_SECONDS);
    /* Stopped, they cannot fork or replace each other, and their children keep their ancestry. */
    for (int i = 0; i < MAX_FREEZES && signal_all(reaping, SIGSTOP).signalled; i++)
        look_again(reaping, KILL_STEP_SECONDS);
    signal_until_gone(reaping, SIGKILL, KILL_SECONDS, KILL_STEP_SECONDS);
}

/* -EBUSY while any process has it attached, which may be a running job's. */
static int remove_segment(const struct segment *segment) {
    struct shmid_ds now;
    int id = shmctl(segment->id, SHM_STAT_ANY, &now); /* IPC_STAT would need the right to read. */
    if (id < 0)
        return errno == EINVAL || errno == EIDRM ? -ESRCH : -errno;
    if (id != segment->id || now.shm_cpid != segment->creator || now.shm_perm.cuid != segment->uid)
        return -ESRCH;
    if (now.shm_nattch)
        return -EBUSY;
    /* As its creator: root would need CAP_SYS_ADMIN, and could remove anybody's. */
    uid_t own = geteuid();
    if (seteuid(segment->uid) < 0)
        return -errno;
    int error = shmctl(id, IPC_RMID, NULL) < 0 ? -errno : 0;
    return seteuid(own) < 0 ? -errno : error;
}

static void remove_segments(struct reaping *reaping) {
    const struct ledger *ledger = &reaping->sampler->ledger;
    VEC_EACH (segment, &ledger->segments) {
        const struct job *job = reaper_segment_target(ledger, segment, reaping->request);
        struct harvest *harvest = segment->attached ? NULL : harvest_of(reaping, job);
        if (!harvest)
            continue;
        int error = reaping->request->dry_run ? 0 : remove_segment(segment);
        harvest->segments += !error;
        if (error && error != -ESRCH && error != -EBUSY)
            harvest->error = -error;
    }
}

static void count_remains(struct reaping *reaping) {
    const struct ledger *ledger = &reaping->sampler->ledger;
    VEC_EACH (process, &ledger->processes) {
        struct harvest *harvest =
            harvest_of(reaping, reaper_target(ledger, process, reaping->request));
        if (harvest)
            harvest->survivors++;
    }
    VEC_EACH (harvest, reaping->harvests) {
        const struct job *job = ledger_job(ledger, harvest->serial);
        harvest->bytes_after = job ? job->subject.value[SLOT_USED] : 0;
    }
}

bool reaper_run(struct sampler *sampler, const struct reap_request *request, harvests *out) {
    struct reaping reaping = {sampler, request, .harvests = out};
    /* From here on, a read that blocks on one leftover must not give the others time to fork. */
    sampler->options.patient = false;
    if (signal_all(&reaping, SIGTERM).alive && !request->dry_run)
        end_processes(&reaping);
    if (sampler->ledger.processes_known)
        remove_segments(&reaping);
    if (out->count && !request->dry_run) {
        look_again(&reaping, 0);
        count_remains(&reaping);
    }
    VEC_FREE(&reaping.marks);
    return sampler->ledger.processes_known && !reaping.out_of_memory;
}
