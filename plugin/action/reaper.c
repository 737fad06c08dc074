#include "action/reaper.h"

#include "action/kill.h"
#include "action/run_lock.h"

static const double GRACE_STEP_SECONDS = 0.2, KILL_STEP_SECONDS = 0.05, KILL_SECONDS = 10;
enum { MAX_FREEZES = 10 };

struct reaping {
    struct sampler *sampler;
    const struct reap_request *request;
    reap_tallies *tallies;
    bool out_of_memory;
};

struct round {
    unsigned alive, signalled;
};

/* For a job that was never identified, its Unix user stands in for the owner, unless that is an
 * account which many owners' jobs run as. */
static bool is_spared(const struct exemptions *exempt, struct identity who,
                      const struct user *user) {
    const char *login = user && user_name_is_known(user->name) ? user->name : "";
    if (!who.owner[0] && !text_equal(login, "nobody") && !strstr(login, "slot"))
        TEXT_COPY(who.owner, login);
    return exemption_of(exempt, &who) != EXEMPT_NO;
}

/* The tally of the job that a leftover's verdict names, or NULL if that job is spared. */
static struct reap_tally *tally_of(struct reaping *reaping, uint32_t serial, uid_t uid) {
    const struct ledger *ledger = &reaping->sampler->ledger;
    const struct job *job = ledger_job(ledger, serial);
    if (!job || is_spared(&reaping->request->exempt, job->subject.who, ledger_user(ledger, uid)))
        return NULL;
    struct reap_tally *known = VEC_FIND(each, reaping->tallies, each->serial == serial);
    if (known)
        return known;
    struct reap_tally first = {serial, .bytes_before = job->subject.value[SLOT_USED]};
    const char *id = job->subject.who.job_id;
    const char *owner = ledger_owner_of(ledger, job);
    TEXT_FORMAT(first.whose, "job %s of %s", id[0] ? id : "?", owner[0] ? owner : "?");
    struct reap_tally *added = VEC_ADD(reaping->tallies, first);
    reaping->out_of_memory |= !added;
    return added;
}

/* Sends the signal to each target that has not had it yet. */
static struct round signal_all(struct reaping *reaping, int signal) {
    const struct ledger *ledger = &reaping->sampler->ledger;
    struct round round = {0};
    if (!ledger->processes_known)
        return (struct round){.alive = 1};
    VEC_EACH (process, &ledger->processes) {
        const struct leftover_process *leftover = verdict_leftover_process(process);
        struct reap_tally *tally =
            leftover ? tally_of(reaping, process->verdict.job, process->uid) : NULL;
        round.alive += tally != NULL;
        if (!tally || process->signal == signal)
            continue;
        int error = reaping->request->dry_run
                        ? 0
                        : kill_process(reaping->sampler->host.proc, leftover, signal);
        if (!error) {
            tally->processes += !process->signal;
            process->signal = (uint8_t)signal;
            round.signalled++;
        } else if (error != -ESRCH) {
            tally->error = -error;
        }
    }
    return round;
}

static void look_again(struct reaping *reaping, double pause_seconds) {
    clock_pause(pause_seconds);
    sampler_run(reaping->sampler, clock_wall());
}

/* Two samples in a row must be empty, since one misses a child that is forked as it reads. */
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

static void remove_segments(struct reaping *reaping) {
    const struct ledger *ledger = &reaping->sampler->ledger;
    VEC_EACH (segment, &ledger->segments) {
        const struct leftover_segment *leftover =
            segment->attached ? NULL : verdict_leftover_segment(segment);
        struct reap_tally *tally =
            leftover ? tally_of(reaping, segment->verdict.job, segment->uid) : NULL;
        if (!tally)
            continue;
        int error = reaping->request->dry_run ? 0 : kill_segment(leftover);
        tally->segments += !error;
        if (error && error != -ESRCH && error != -EBUSY)
            tally->error = -error;
    }
}

static void count_remains(struct reaping *reaping) {
    const struct ledger *ledger = &reaping->sampler->ledger;
    VEC_EACH (process, &ledger->processes) {
        struct reap_tally *tally = verdict_leftover_process(process)
                                       ? tally_of(reaping, process->verdict.job, process->uid)
                                       : NULL;
        if (tally)
            tally->survivors++;
    }
    VEC_EACH (tally, reaping->tallies) {
        const struct job *job = ledger_job(ledger, tally->serial);
        tally->bytes_after = job ? job->subject.value[SLOT_USED] : 0;
    }
}

/* A run directory that is full or unsafe must not keep a clogged node from being cleaned. */
bool reaper_take_turn(const char *run_dir, bool wait) {
    int lock = run_lock_take(run_dir, "reap.lock", wait);
    if (lock < 0 && lock != -EWOULDBLOCK)
        log_line(LOG_WARNING, "cannot lock %s/reap.lock (%s), so another reap may run beside this",
                 run_dir, file_problem(lock));
    return lock != -EWOULDBLOCK;
}

bool reaper_run(struct sampler *sampler, const struct reap_request *request, reap_tallies *out) {
    struct reaping reaping = {sampler, request, .tallies = out};
    /* From here on, a read that blocks on one leftover must not give the others time to fork. */
    sampler->pass.patient = false;
    if (signal_all(&reaping, SIGTERM).alive && !request->dry_run)
        end_processes(&reaping);
    if (sampler->ledger.processes_known)
        remove_segments(&reaping);
    if (out->count && !request->dry_run) {
        look_again(&reaping, 0);
        count_remains(&reaping);
    }
    return sampler->ledger.processes_known && !reaping.out_of_memory;
}
