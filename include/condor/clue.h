/* What one text in a job's ad says about the step that the job does: its program, its arguments, or
 * a name that its owner or a workflow manager has given it. There is no I/O here. */
#pragma once

#include "condor/ad_stream.h"
#include "condor/identity.h"
#include "condor/job_attributes.h"

/* The comments say what the hashes stand for. */
enum clue_kind {
    CLUE_NONE,
    CLUE_PROGRAM,          /* step: its path. other: its name, less any numbers. */
    CLUE_INTERPRETER,      /* The same, of a program such as bash. */
    CLUE_MAKEFLOW_WRAPPER, /* The same, of the script through which Makeflow runs each rule. */
    CLUE_NEXTFLOW_WRAPPER, /* The same, of the script that Nextflow writes for each task. */
    CLUE_SNAKEMAKE_SCRIPT, /* step: the rule. other: the run. task: the job. */
    CLUE_SNAKEMAKE_CALL,   /* step: the Snakefile and the rule. other: the run, or 0. */
    CLUE_ARGUMENTS,        /* step: the subcommand. other: all words that name no file. */
    CLUE_LONE_ARGUMENT,    /* The same, where there is just one. */
    CLUE_SCRIPT_ARGUMENTS, /* The same, with the scripts that they name in `step`. */
    CLUE_NAME,             /* step: the name, less what numbers a job. task: all of it. */
    CLUE_VAGUE_NAME,       /* The same, of a name such as job17, which says nothing. */
    CLUE_KINDS
};

struct clue {
    enum clue_kind kind;
    uint32_t step, other, task;
    char label[NAME_SIZE];
};

/* Whether that attribute can give a clue. */
bool clue_is_in(enum job_attribute attribute);

/* The kind is CLUE_NONE if that attribute or that value gives no clue. */
struct clue clue_read(enum job_attribute attribute, const struct ad_value *value);

/* Such texts differ from job to job, and a copy of a large queue has no room for them. So this
 * turns ClassAd text into a whole number, in `room`, of which clue_read() gives the same clue with
 * no label. The value of any other attribute comes back as it is, and so does NULL. */
enum { CLUE_DIGITS = 16 };
const char *clue_shorten(enum job_attribute attribute, const char *value,
                         char room[CLUE_DIGITS + 1]);
