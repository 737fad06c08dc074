/* Anyone can name a process condor_starter. Only root can run that program as root. */
#include "sample/daemons.h"

#include "sample/scan.h"

static bool runs_program(const struct process *process, int handle) {
    char program[PATH_MAX];
    int error = proc_read_link(handle, "exe", program, sizeof program);
    if (error) /* A process whose program cannot be read is not recognised, so nothing is acted on
                  for it. */
        return error == -EACCES;
    const char *name = strrchr(program, '/');
    const char *rest = name ? text_after(name + 1, process->name) : NULL;
    return rest && (!*rest || text_equal(rest, " (deleted)"));
}

static bool recognise_starter(struct pass *pass, struct layout *layout, struct ledger *ledger,
                              struct process *process, int handle) {
    char cmdline[4096];
    char slot[SLOT_SIZE];
    ssize_t length = file_peek(handle, "cmdline", cmdline, sizeof cmdline);
    if (pass_ran_short(pass, length) ||
        length <= 0) /* A command line reads as empty in the middle of an exec. */
        return false;
    if (!starter_slot(cmdline, (size_t)length, slot))
        return true;
    char execute[DIR_SIZE];
    if (pass_ran_short(pass,
                       proc_read_variable(handle, "_CONDOR_EXECUTE", execute, sizeof execute)))
        return false;
    struct job *job = layout_add_execute(layout, pass->host, execute)
                          ? ledger_add_job(ledger, JOB_RUNNING)
                          : NULL;
    if (!job)
        return !pass_ran_short(pass, -ENOMEM);
    job->subject.who.starter = process->pid;
    job->subject.who.starter_ticks = process->start_ticks;
    TEXT_COPY(job->subject.who.slot, slot);
    job->identity.startd = process->parent;
    job->identity.started_at = proc_ticks_to_seconds(process->start_ticks);
    TEXT_COPY(job->identity.execute, execute);
    process->role = ROLE_STARTER;
    process->verdict = (struct verdict){job->serial, .kind = VERDICT_UNRELATED};
    ledger->starts_and_ends++;
    return true;
}

bool daemons_recognise(struct pass *pass, struct layout *layout, struct ledger *ledger,
                       struct process *process) {
    bool starter = text_equal(process->name, "condor_starter");
    if (process->forked || process->defunct ||
        (!starter && !text_equal(process->name, "condor_startd")))
        return true;
    AUTO_CLOSE int handle = scan_open(pass->host->proc, process);
    if (pass_ran_short(pass, handle) || handle < 0)
        return false;
    if (!runs_program(process, handle))
        return true;
    if (starter)
        return recognise_starter(pass, layout, ledger, process, handle);
    process->role = ROLE_STARTD;
    return true;
}
