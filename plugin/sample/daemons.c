/* Anyone can name a process condor_starter. Only root can run that program as root. */
#include "base/file.h"
#include "base/text.h"
#include "sample/steps.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <string.h>

/* A directory that is known is located again, since its disk may have been mounted since. */
void daemons_add_execute(struct sampler *sampler, const char *path) {
    struct execute_dir dir = {0};
    if (path[0] != '/' || !TEXT_COPY(dir.path, path))
        return;
    struct execute_dir *place = NULL;
    VEC_EACH (known, &sampler->execute)
        if (text_equal(known->path, path))
            place = known;
    char real_path[PATH_MAX];
    TEXT_COPY(dir.real_path, sampler->live && realpath(path, real_path) ? real_path : path);
    AUTO_CLOSE int self = openat(sampler->host.proc, "self", O_PATH | O_DIRECTORY | O_CLOEXEC);
    AUTO_MOUNTS struct mounts own = {0};
    if (mounts_read(self, &own) || (!place && !(place = VEC_PUSH(&sampler->execute)))) {
        sampler->startd.config_current = false; /* So that it comes up again. */
        sampler_ran_short(sampler, -ENOMEM);
        return;
    }
    execute_dir_locate(&dir, &own);
    sampler->judge_again |= memcmp(place, &dir, sizeof dir) != 0;
    *place = dir;
}

static bool runs_program(const struct process *process, int handle) {
    char program[PATH_MAX];
    int error = proc_read_link(handle, "exe", program, sizeof program);
    if (error) /* Without the right to look, nothing is read that could be acted on. */
        return error == -EACCES;
    const char *name = strrchr(program, '/');
    const char *rest = name ? text_after(name + 1, process->name) : NULL;
    return rest && (!*rest || text_equal(rest, " (deleted)"));
}

static void recognise_starter(struct sampler *sampler, struct process *process, int handle) {
    char cmdline[4096];
    char slot[SLOT_SIZE];
    ssize_t length = file_peek(handle, "cmdline", cmdline, sizeof cmdline);
    if (sampler_ran_short(sampler, length) || length <= 0) /* Or in the middle of its exec. */
        return;
    if (!starter_slot(cmdline, (size_t)length, slot)) {
        process->standing = STANDING_OUTSIDE;
        return;
    }
    char execute[DIR_SIZE];
    if (sampler_ran_short(sampler,
                          proc_read_variable(handle, "_CONDOR_EXECUTE", execute, sizeof execute)))
        return;
    struct job *job = ledger_add_job(&sampler->ledger, JOB_RUNNING);
    if (!job) {
        sampler_ran_short(sampler, -ENOMEM);
        return;
    }
    job->subject.who.starter = process->pid;
    job->subject.who.starter_ticks = process->start_ticks;
    TEXT_COPY(job->subject.who.slot, slot);
    job->startd = process->parent;
    job->started_at = proc_ticks_to_seconds(process->start_ticks);
    TEXT_COPY(job->execute, execute);
    daemons_add_execute(sampler, job->execute);
    process->standing = STANDING_STARTER;
    process->job = job->serial;
    sampler->startd.slots_changed = true;
}

bool daemons_recognise(struct sampler *sampler, struct process *process, int handle) {
    bool starter = text_equal(process->name, "condor_starter");
    if (process->uid != 0 || process->forked ||
        (!starter && !text_equal(process->name, "condor_startd")) || !runs_program(process, handle))
        return false;
    if (starter)
        recognise_starter(sampler, process, handle);
    else
        process->standing = STANDING_STARTD;
    return true;
}
