#include "sample/hints.h"

#include "sample/judge.h"
#include "sample/scan.h"

/* A search that takes this long is stuck on one process, and is given up. */
static const double STUCK_SECONDS = 60;

struct candidate {
    struct process process;
    bool hinted;
};

struct search {
    int proc;
    execute_dirs execute;
    VEC(struct candidate) candidates;
};

static bool in_scratch(const struct search *search, const char *path) {
    VEC_EACH (dir, &search->execute)
        if (scratch_starter(path, dir->path) || scratch_starter(path, dir->real_path))
            return true;
    return false;
}

static void run_search(void *data) {
    struct search *search = data;
    VEC_EACH (candidate, &search->candidates) {
        char path[PATH_MAX];
        AUTO_CLOSE int handle = scan_open(search->proc, &candidate->process);
        candidate->hinted =
            handle >= 0 &&
            ((!proc_read_link(handle, "cwd", path, sizeof path) && in_scratch(search, path)) ||
             (!proc_read_variable(handle, "_CONDOR_SCRATCH_DIR", path, sizeof path) &&
              in_scratch(search, path)));
    }
}

static void free_search(void *data) {
    struct search *search = data;
    file_close(&search->proc);
    VEC_FREE(&search->execute);
    VEC_FREE(&search->candidates);
    free(search);
}

static bool is_candidate(const struct process *process) {
    return process->verdict.kind == VERDICT_UNRELATED && !process->verdict.job && !process->role &&
           process->uid != 0 && !process->defunct && !process->gone;
}

static struct task *start_search(int proc, const struct layout *layout, struct ledger *ledger) {
    struct search *search = NULL;
    VEC_EACH (process, &ledger->processes) {
        if (process->searched || !is_candidate(process) ||
            (!search && !(search = calloc(1, sizeof *search))))
            continue;
        struct candidate *candidate = VEC_PUSH(&search->candidates);
        if (candidate)
            candidate->process = *process;
        process->searched = candidate;
    }
    if (!search)
        return NULL;
    search->proc = fcntl(proc, F_DUPFD_CLOEXEC, 0);
    VEC_EACH (dir, &layout->execute) {
        struct execute_dir *copy = VEC_PUSH(&search->execute);
        if (copy)
            *copy = *dir;
    }
    return task_start(run_search, free_search, search);
}

static void take_search(struct task **task, struct pass *pass, struct ledger *ledger,
                        const struct search *search) {
    if (!search)
        return;
    VEC_EACH (candidate, &search->candidates) {
        struct process *process = ledger_process(ledger, candidate->process.pid);
        if (candidate->hinted && process && is_candidate(process) &&
            process->start_ticks == candidate->process.start_ticks)
            judge_hinted(pass, ledger, process);
    }
    task_release(task);
}

void hints_search(struct hint_search *state, const struct layout *layout, struct pass *pass,
                  struct ledger *ledger) {
    take_search(&state->task, pass, ledger, task_result(state->task, 0));
    if (pass->now - state->began_at > STUCK_SECONDS && pass_can_abandon(pass))
        pass_abandon(pass, &state->task);
    if (state->task || !layout->execute.count || !pass->host->can_inspect)
        return;
    *state = (struct hint_search){start_search(pass->host->proc, layout, ledger), pass->now};
    take_search(&state->task, pass, ledger, pass_await(pass, state->task));
}
