/* `slotmem explain --pid`: the verdict on one process, and its proof. */
#include "account/verdict.h"
#include "cli/cli.h"

enum { INDENT = 9 };

struct wording {
    const char *code, *text;
};

static const struct wording KINDS[] = {
    [VERDICT_PENDING] = {"", "It could not be judged, and is left alone."},
    [VERDICT_UNRELATED] = {"unrelated", "Unrelated: it is billed to no job, and is left alone."},
    [VERDICT_RUNNING] = {"running", "Running: it is billed to its job, and is left alone."},
    [VERDICT_SUSPECT] = {"suspect", "Suspect: proof is lacking, so it is shown and left alone."},
    [VERDICT_LEFTOVER] = {"leftover", "Leftover: `slotmem reap` ends it, unless it is exempt."},
};

static const struct wording TIES[] = {
    [TIE_NONE] = {"none", "Nothing ties it to a job, or it is root's."},
    [TIE_HINT] = {"hint", "Its environment or working directory names a scratch directory, which "
                          "anyone can arrange, or its /tmp is the volume of some job in a slot."},
    [TIE_USER_MOUNTS] =
        {"user_mounts", "It has a job's scratch mounts, in a namespace that any user could build."},
    [TIE_OLD_CGROUP] = {"old_cgroup",
                        "It is in a slot's cgroup, and no recognised starter accounts for it."},
    [TIE_ANCESTRY] = {"ancestry", "Its parent was seen in the job."},
    [TIE_MOUNTS] = {"mounts", "It is in the mount namespace that HTCondor built for the job."},
    [TIE_CGROUP] = {"cgroup", "It began in the job's cgroup while the job ran."},
    [TIE_EARLIER_RELEASE] = {"earlier_release", "An earlier release of slotmem saw it in the job."},
};

static const struct wording ENDS[] = {
    [END_UNPROVEN] = {"", "Nothing proves that the job has ended."},
    [END_STARTER_GONE] = {"starter_gone", "The job's starter was seen, and has exited."},
    [END_SCRATCH_GONE] = {"scratch_gone", "The job's starter and its scratch directory have gone."},
};

static void print_verdict(const struct process *process, const struct identity *who) {
    const struct verdict *verdict = &process->verdict;
    printf("Process %d (%s) runs as user %s.\n\n", process->pid, process->name,
           show(process->uid == UNKNOWN_UID ? NAN : (double)process->uid, UNIT_NUMBER).text);
    cli_paragraph(INDENT, "Verdict", "%s", KINDS[verdict->kind].text);
    if (who->starter)
        cli_paragraph(INDENT, "Job", "%s, under starter %d.", identity_describe(who).text,
                      who->starter);
    if (verdict->kind != VERDICT_PENDING && process->role != ROLE_STARTER)
        cli_paragraph(INDENT, "Tie", "%s", TIES[verdict->tie].text);
    if (!verdict_proves_tie(verdict))
        return;
    cli_paragraph(INDENT, "User", "%s",
                  verdict_proves_owner(verdict, process->uid) ? "It runs as the job's user."
                  : verdict->job_user == UNKNOWN_UID          ? "The job's user is not known."
                                                              : "The job has another user.");
    if (who->starter)
        cli_paragraph(INDENT, "End", "%s", ENDS[verdict->end].text);
}

int explain_process(pid_t pid) {
    struct sampler *sampler = this_node_sampler();
    if (sampler->host.can_inspect)
        sampler_run_to_rest(sampler);
    if (!sampler->ledger.processes_known) {
        log_line(LOG_ERR, "the processes cannot be read, which needs root");
        return EXIT_FAILURE;
    }
    const struct process *process = ledger_process(&sampler->ledger, pid);
    if (!process) {
        log_line(LOG_ERR, "no process has the PID %d", pid);
        return EXIT_NO;
    }

    const struct verdict *verdict = &process->verdict;
    const struct job *job = ledger_job(&sampler->ledger, verdict->job);
    struct identity who = job ? job->subject.who : (struct identity){0};
    int status = verdict->kind == VERDICT_PENDING ? EXIT_FAILURE : EXIT_SUCCESS;
    if (!cli_json) {
        print_verdict(process, &who);
        return status;
    }
    bool knows_user = verdict_proves_tie(verdict) && verdict->job_user != UNKNOWN_UID;
    struct builder out = builder_begin_document();
    put_number(&out, "pid", process->pid);
    put_text(&out, "program", process->name);
    put_number(&out, "uid", process->uid == UNKNOWN_UID ? NAN : (double)process->uid);
    put_text(&out, "verdict", KINDS[verdict->kind].code);
    put_text(&out, "tie", verdict->kind == VERDICT_PENDING ? "" : TIES[verdict->tie].code);
    put_number(&out, "job_uid", knows_user ? (double)verdict->job_user : NAN);
    put_text(&out, "end", ENDS[verdict->end].code);
    put_identity(&out, &who);
    return cli_show(&out, NULL, status);
}
