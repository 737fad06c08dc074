#include "action/reaper.h"

#include "action/kill.h"

static const double GRACE_STEP_SECONDS = 0.2, KILL_STEP_SECONDS = 0.05, KILL_SECONDS = 10;
enum { MAX_FREEZES = 10 };

struct reaping {
    struct sampler *sampler;
    const struct reap_request *request;
    harvests *harvests;
    bool out_of_memory;
};

struct round {
    unsigned alive, signalled;
};

/* The tally of the job that a leftover's verdict names, or NULL if that job is spared. */
static struct harvest *tally_of(struct reaping *reaping, uint32_t serial, uid_t uid) {
    const struct ledger *ledger = &reaping->sampler->ledger;
    const struct reap_request *request = reaping->request;
    const struct job *job = ledger_job(ledger, serial);
    const struct user *user = ledger_user(ledger, uid);
    const char *login = user && user_name_is_known(user->name) ? user->name : "";
    if (!job || (request->spares && request->spares(&job->subject.who, login, request->context)))
        return NULL;
    struct harvest *known = VEC_FIND(each, reaping->harvests, each->serial == serial);
    if (known)
        return known;
    struct harvest first = {serial, job->subject.who,
                            .bytes_before = job->subject.value[SLOT_USED]};
    TEXT_COPY(first.owner, ledger_owner_of(ledger, job));
    struct harvest *added = VEC_ADD(reaping->harvests, first);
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
        struct harvest *harvest =
            leftover ? tally_of(reaping, process->verdict.job, process->uid) : NULL;
        round.alive += harvest != NULL;
        if (!harvest || process->signal == signal)
            continue;
        int error = reaping->request->dry_run
                        ? 0
                        : kill_process(reaping->sampler->host.proc, leftover, signal);
        if (!error) {
            harvest->processes += !process->signal;
            process->signal = (uint8_t)signal;
            round.signalled++;
        } else if (error != -ESRCH) {
            harvest->error = -error;
        }
    }
    return round;
}

static void look_again(struct reaping *reaping, double pause_seconds) {
    clock_pause(pause_seconds);
    sampler_run(reaping->sampler, clock_wall());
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

static void remove_segments(struct reaping *reaping) {
    const struct ledger *ledger = &reaping->sampler->ledger;
    VEC_EACH (segment, &ledger->segments) {
        const struct leftover_segment *leftover =
            segment->attached ? NULL : verdict_leftover_segment(segment);
        struct harvest *harvest =
            leftover ? tally_of(reaping, segment->verdict.job, segment->uid) : NULL;
        if (!harvest)
            continue;
        int error = reaping->request->dry_run ? 0 : kill_segment(leftover);
        harvest->segments += !error;
        if (error && error != -ESRCH && error != -EBUSY)
            harvest->error = -error;
    }
}

static void count_remains(struct reaping *reaping) {
    const struct ledger *ledger = &reaping->sampler->ledger;
    VEC_EACH (process, &ledger->processes) {
        const struct leftover_process *leftover = verdict_leftover_process(process);
        struct harvest *harvest =
            leftover ? tally_of(reaping, process->verdict.job, process->uid) : NULL;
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
