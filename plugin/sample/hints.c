#include "sample/hints.h"

#include "sample/judge.h"
#include "sample/scan.h"

/* A search that takes this long is stuck on one process, and is given up. */
static const double STUCK_SECONDS = 60;

struct search {
    int proc;
    execute_dirs execute;
    VEC(struct process) processes; /* The search keeps those that have a hint. */
};

static bool in_scratch(const struct search *search, const char *path) {
    return VEC_FIND(dir, &search->execute,
                    scratch_starter(path, dir->path) || scratch_starter(path, dir->real_path));
}

static bool has_hint(const struct search *search, const struct process *process) {
    char path[PATH_MAX];
    AUTO_CLOSE int handle = scan_open(search->proc, process);
    return (!proc_read_link(handle, "cwd", path, sizeof path) && in_scratch(search, path)) ||
           (!proc_read_variable(handle, "_CONDOR_SCRATCH_DIR", path, sizeof path) &&
            in_scratch(search, path));
}

static void run_search(void *data) {
    struct search *search = data;
    VEC_KEEP(process, &search->processes, has_hint(search, process));
}

static void free_search(void *data) {
    struct search *search = data;
    file_close(&search->proc);
    VEC_FREE(&search->execute);
    VEC_FREE(&search->processes);
    free(search);
}

static bool is_candidate(const struct process *process) {
    return process->verdict.kind == VERDICT_UNRELATED && !process->role && process->uid != 0 &&
           !process->defunct && !process->gone;
}

/* NULL if there is nothing to search. */
static struct search *prepare(const struct host *host, const struct layout *layout,
                              struct ledger *ledger) {
    bool due = layout->execute.count && host->can_inspect &&
               VEC_FIND(process, &ledger->processes, !process->searched && is_candidate(process));
    struct search *search = due ? calloc(1, sizeof *search) : NULL;
    if (!search)
        return NULL;
    search->proc = fcntl(host->proc, F_DUPFD_CLOEXEC, 0);
    VEC_EACH (dir, &layout->execute)
        VEC_ADD(&search->execute, *dir);
    VEC_EACH (process, &ledger->processes)
        if (!process->searched && is_candidate(process))
            process->searched = VEC_ADD(&search->processes, *process);
    return search;
}

void hints_search(struct hint_search *state, const struct layout *layout, struct pass *pass,
                  struct ledger *ledger) {
    struct search *search = state->task ? NULL : prepare(pass->host, layout, ledger);
    if (search)
        state->began_at = pass->now;
    search = pass_run_task(pass, &state->task, run_search, free_search, search);
    for (size_t i = 0; search && i < search->processes.count; i++) {
        struct process *process = ledger_process(ledger, search->processes.at[i].pid);
        if (process && is_candidate(process) &&
            process->start_ticks == search->processes.at[i].start_ticks)
            judge_hinted(pass, ledger, process);
    }
    if (search || (pass->now - state->began_at > STUCK_SECONDS && pass_can_abandon(pass)))
        pass_abandon(pass, &state->task);
}
