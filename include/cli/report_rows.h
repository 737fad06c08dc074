/* The jobs that `report` and `digest` tell of, from a node's journal or from the schedd.
 *
 * A row is the siblings of one submission: a cluster, a workflow's run, or jobs that came alone.
 * Owners run all kinds of work through one wrapper, so two submissions never share a row. A node
 * knows no steps and no workflows, so there a row is all the runs of one cluster. */
#pragma once

#include "cli/filter.h"
#include "condor/left_out.h"
#include "sizing/advice.h"

/* A zeroed one is empty. */
struct report {
    VEC(struct sibling_group) rows; /* By owner, and then by their first cluster. */
    struct left_out left_out;       /* Of the jobs that were asked for. */
    bool of_node;
    struct siblings set;
    json_t
        *labels; /* A node's texts: each owner by itself, and each schedd by its cluster's key. */
};

struct report_query {
    struct filter filter;
    /* These are only for the schedd. */
    double dag;        /* The cluster of a DAGMan, whose sub-DAGs count too, or 0. */
    const char *batch; /* JobBatchName, or NULL. */
    bool (*wants)(const struct job_ad *job); /* A last test, or NULL. */
};

/* Both return false, after logging why, if they fail. At the schedd, a caller who is not root and
 * names no owner, job or DAG becomes the query's owner. */
bool report_read_node(struct report *report, const struct filter *filter);
bool report_read_schedd(struct report *report, struct report_query *query);

/* The schedd that a node's row is from, or "". */
const char *report_schedd_of(const struct report *report, struct sibling_group row);

/* "7", or "7-12". */
struct shown report_clusters(uint32_t first, uint32_t last);

void report_free(struct report *report);
