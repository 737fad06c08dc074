/* All that slotmem knows about the node: its processes, and the jobs that they belong to.
 * The sampler fills it in, and the rest of account/ computes the values from it. */
#pragma once

#include "account/job.h"

/* A Unix user who has run jobs here. */
struct user {
    uid_t uid;
    char name[NAME_SIZE]; /* Empty until it has been looked up, and the number if that failed. */
    double looked_up_at;
    double first_wall, last_wall; /* The span in which their ended jobs ran. */
    double file_bytes;            /* Their files in the node's /dev/shm from that span. */
    bool files_wanted;            /* The span has grown since those were listed. */
    /* Those files and their unproven segments, less what is leftover already. */
    double suspect_file_bytes, suspect_segment_bytes;
};

struct owner {
    char name[NAME_SIZE];
    double requested_bytes, allocated_bytes, used_bytes, leftover_bytes;
    double unused_bytes; /* Of each job's allocation, where both figures are known. */
};

struct program_name {
    char text[PROGRAM_SIZE];
};

struct ledger {
    double now; /* The uptime at this sample. */
    struct subject node;
    VEC(struct process) processes; /* In order of pid. */
    VEC(struct job) jobs;          /* In order of serial. */
    VEC(struct segment) segments;  /* In order of id. */
    VEC(struct user) users;
    VEC(struct owner) owners;
    VEC(struct program_name) program_names; /* Every one that has become a series. */
    double uncapped_bytes;                  /* What would be available but for a cap. */
    uint32_t last_serial;
    uint64_t oom_kills, jobs_saved, jobs_lost;
    double core_seconds_gained, core_seconds_lost; /* By opportunistic runs. */
    double huge_faults;       /* Huge pages faulted in on the node since the previous sample. */
    uint64_t starts_and_ends; /* It goes up when a starter comes or goes. */
    bool processes_known;     /* Every process was listed. */
    bool leftovers_known;     /* Every process could be judged, too. */
    bool drifted;             /* A peak or a timer has moved. A restart may lose a little of it. */
    bool changed;             /* Something has changed that a restart must not lose. */
};

void ledger_free(struct ledger *ledger);

/* Lookups return NULL if there is none. Adding a job or a user may move the others. */
struct process *ledger_process(const struct ledger *ledger, pid_t pid);
struct job *ledger_job(const struct ledger *ledger, uint32_t serial);
struct job *ledger_add_job(struct ledger *ledger, enum job_state state);
struct user *ledger_user(const struct ledger *ledger, uid_t uid);
struct user *ledger_note_user(struct ledger *ledger, uid_t uid);

/* The running job that the slot's name stands for. */
struct job *ledger_slot(const struct ledger *ledger, const char *slot);

void ledger_sort_processes(struct ledger *ledger);

/* Takes the process's PSS off its job, because its memory has gone or belongs elsewhere. */
void ledger_end_pss(struct ledger *ledger, struct process *process);

/* Counts each job once, however many of its processes the OOM killer takes. */
void ledger_note_oom_kill(struct ledger *ledger, struct job *job);

/* Whether its memory counts toward the record that its verdict names. Root's never does. */
bool process_is_billed(const struct process *process);

bool job_is_over(const struct job *job);

/* How a concluded job ended: "exit 0", "signal 9", "oom" or "unknown". */
const char *job_ended_how(const struct job *job);

/* Whom to name for a job's memory: its owner, else its Unix user, else "". */
const char *ledger_owner_of(const struct ledger *ledger, const struct job *job);

/* False for "" and for a user's number, which may stand for anyone. */
bool user_name_is_known(const char *name);
