/* The facts that readers collect, and the verdicts on them. verdict.c has the rules. */
#pragma once

#include "account/job.h"

extern const double SETTLE_SECONDS;

struct job_facts {
    bool starter_gone; /* No process that could be its starter has that PID any more. */
    bool scratch_gone; /* Its scratch directory has been removed. */
    double seconds_since_end;
};

/* What may tie a process to a job. Readers leave the rest false once one can prove it. */
struct tie_facts {
    bool parent_in_job; /* Its parent is a starter, or is tied to a job. */
    bool parent_is_suspect;
    bool creator_in_job; /* It is a segment, and the process that made it is tied to a job. */
    bool has_scratch_mount, mounts_built_by_root;
    bool in_slot_cgroup; /* Root made its cgroup, and named it for a slot. */
    bool slot_job_older; /* That slot has a running job that began before it. */
    bool hinted;         /* Its environment, working directory or /tmp names a job's scratch. */
};

struct process_facts {
    uid_t uid;
    struct tie_facts ties;
    /* The rest is about the job that the earlier verdict, or else a tie, leads to. */
    uint32_t job;
    uid_t job_user;
    enum job_state job_state;
    bool starter_seen;
};

enum job_state verdict_on_job(enum job_state earlier, struct job_facts facts);

/* Also for a segment. `earlier` is all zero the first time. */
struct verdict verdict_on_process(struct verdict earlier, const struct process_facts *facts);

bool verdict_proves_tie(const struct verdict *verdict);
bool verdict_proves_owner(const struct verdict *verdict, uid_t uid);

/* The code that kills takes these two types, which only verdict.c can make. */
struct leftover_process;
struct leftover_segment;

/* NULL unless the verdict holds proof of both halves. The result points into the argument. */
const struct leftover_process *verdict_leftover_process(const struct process *process);
const struct leftover_segment *verdict_leftover_segment(const struct segment *segment);

const struct process *leftover_as_process(const struct leftover_process *leftover);
const struct segment *leftover_as_segment(const struct leftover_segment *leftover);
