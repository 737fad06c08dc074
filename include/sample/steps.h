/* The steps of a sample, in their order. For sample/ and its tests alone. */
#pragma once

#include "sample/sampler.h"

/* The node goes on while it is read, and a sample can stall for seconds between any two steps. So
 * what a step concludes from two sources must hold in either order, or be put right later. */
typedef void sample_step(struct sampler *sampler);
extern sample_step *const SAMPLE_STEPS[]; /* Up to a NULL. */
void sampler_begin(struct sampler *sampler, double now, double wall);

/* scan.c: finds the processes that are new, changed or gone. Gone ones stay until scan_sweep(). */
void scan_processes(struct sampler *sampler);
void scan_sweep(struct sampler *sampler);

/* Opens the process, or one of its live threads, if it is still the same process. */
int scan_open(int proc, const struct process *process);

/* inquiry.c: takes the startd's latest answer. */
void inquiry_collect(struct sampler *sampler);

/* judge.c: decides whose each new process is. */
void judge_processes(struct sampler *sampler);
enum truth judge_is_jobs_user(const struct sampler *sampler, const struct job *job, uid_t uid);

/* daemons.c: true if the process is one of HTCondor's, or may yet turn out to be. */
bool daemons_recognise(struct sampler *sampler, struct process *process, int handle);
void daemons_add_execute(struct sampler *sampler, const char *path);

/* suspects.c: looks for weak signs in the processes that nothing has proven. */
void suspects_search(struct sampler *sampler);
void suspects_join(struct sampler *sampler, struct process *process);

/* inquiry.c: asks again, in the background, if it is time. */
void inquiry_ask(struct sampler *sampler);
void inquiry_sum_slots(struct sampler *sampler);

/* segments.c: shared memory that needs no process. */
void segments_update(struct sampler *sampler);
void segments_list_files(struct sampler *sampler);

/* After the counters: a segment that was attached meanwhile is in them, and must not count twice.
 */
void segments_look_again(struct sampler *sampler);

/* cgroups.c */
void cgroups_update(struct sampler *sampler);

/* The HTCondor cgroup that the process is in. Returns false if there is none. */
bool cgroups_of_process(struct sampler *sampler, int handle, char path[CGROUP_SIZE],
                        char slot[SLOT_SIZE]);
size_t cgroups_match_slot(const struct sampler *sampler, const char *path, char slot[SLOT_SIZE]);

/* measure.c: follows the cheap counters. */
void measure_counters(struct sampler *sampler);
void measure_private_shm(struct sampler *sampler);
void measure_process(struct sampler *sampler, struct process *process);

/* exact.c: reads exactly where there is too much doubt. */
void measure_exactly(struct sampler *sampler);

/* escapes.c: finds a job's processes that are outside its cgroup. */
void escapes_find(struct sampler *sampler);

/* oom.c: counts each job that the OOM killer hits, once. */
void oom_read_log(struct sampler *sampler);
void oom_note(struct sampler *sampler, struct job *job);
struct job *oom_job_in_slot_at(struct ledger *ledger, const char *slot, double when);

/* endings.c: HTCondor's history, and the end of a job's record. The history is read before the
 * processes and the kernel's log, so that those show the end of every job that it tells of. */
void endings_read_history(struct sampler *sampler);
void endings_take_history(struct sampler *sampler);
void endings_advance(struct sampler *sampler);
void endings_forget(struct sampler *sampler);

/* users.c: gives names to user ids. */
void users_name(struct sampler *sampler);

/* The uptime at this moment, which is past the ledger's if the sample has stalled. */
double sampler_clock(const struct sampler *sampler);

/* Takes note if the error is a shortage, and says whether it is. */
bool sampler_ran_short(struct sampler *sampler, ssize_t error);

/* waits.c: gives a sample its patience, and clears away the tasks that have come unstuck. */
void sampler_begin_waits(struct sampler *sampler);

/* Waits for a background task within the sample's patience. */
void *sampler_await(struct sampler *sampler, struct task *task);

/* Whether there is patience left for one whole wait. */
bool sampler_can_await(const struct sampler *sampler);

/* Lets go of a background task that may be stuck. Only so many may be, so ask first. */
bool sampler_can_leave_behind(const struct sampler *sampler);
void sampler_leave_behind(struct sampler *sampler, struct task **task);

/* HTCondor kills what a job leaves within this time, if it ever does. */
#define SETTLE_SECONDS 2.0
