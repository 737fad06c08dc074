/* The daemon's copy of the queue: of each ad, only the attributes that slotmem reads. As in the
 * schedd, a job inherits from its cluster's ad, whose proc is -1. Equal texts are kept once. */
#pragma once

#include "condor/job_ad.h"
#include "condor/whole_ad.h"

struct queued {
    struct job_id id;
    uint32_t revision; /* Any change gives it a number that it has not had. */
    uint32_t group;    /* These two are for the daemon to set, and start as 0. */
    float weighed_mib;
    uint8_t count;
    bool changed;
    uint64_t cells[];
};

/* A zeroed table is empty. A change may move any record, so keep ids and not pointers. */
struct job_table {
    void *records, *texts;
    size_t jobs;
    uint32_t revision;
    VEC(struct job_id) changed;
    bool clusters_changed, all_changed;
    bool out_of_memory; /* It has missed a change, and must be filled anew. */

    /* If it is set, this gets each job as it leaves the queue. */
    void (*on_leaving)(const struct job_ad *job);
};

void job_table_add(struct job_table *table, struct job_id id);
void job_table_remove(struct job_table *table, struct job_id id);

/* `value` is ClassAd text, or NULL to delete the attribute. An unknown ad is left unknown. */
void job_table_set(struct job_table *table, struct job_id id, enum job_attribute attribute,
                   const char *value);

/* Makes the job read as this ad does, which includes what it inherits. */
void job_table_match(struct job_table *table, struct job_id id, const struct whole_ad *ad);

void job_table_clear(struct job_table *table);

struct queued *job_table_find(const struct job_table *table, struct job_id id);
void job_table_read(const struct job_table *table, const struct queued *job, struct job_ad *out);

/* The value as ClassAd text. NULL if it is missing, undefined or a whole number. */
const char *job_table_text(const struct job_table *table, const struct queued *job,
                           enum job_attribute attribute);

/* The RequestMemory of the job's cluster, which slotmem never edits. NaN if it is no number. */
double job_table_cluster_request_mib(const struct job_table *table, const struct queued *job);

/* These visit jobs and no cluster's ad. The visitor must not change the table. The second visits
 * those that have changed since its last call, themselves or in their cluster. */
typedef void queued_visitor(struct queued *job, void *context);
void job_table_walk(const struct job_table *table, queued_visitor *visit, void *context);
void job_table_take_changes(struct job_table *table, queued_visitor *visit, void *context);

/* Has the job visited as if it had changed. */
void job_table_revisit(struct job_table *table, struct job_id id);
