/* `slotmem doctor`. Each check looks, changes nothing, and adds its findings. */
#pragma once

#include "cli/look.h"

/* A warning is something that slotmem can do without. */
enum grade { GRADE_OK, GRADE_UNKNOWN, GRADE_WARNING, GRADE_FAULT };

struct doctor {
    struct sampler sampler;
    struct condor condor;
    bool startd_answers;
    char prefix[DIR_SIZE]; /* This command is installed under it. */
    const char *check;     /* The name of the check that is running. */
    struct builder out;
    unsigned faults;
};

/* Adds a finding. The remedy tells the admin what to do, and is "" only for GRADE_OK. */
void doctor_say(struct doctor *doctor, enum grade grade, const char *remedy, const char *format,
                ...) __attribute__((format(printf, 4, 5)));

/* Returns whether the startd answers. If it does not, this adds a finding that says so. */
bool doctor_needs_startd(struct doctor *doctor);

/* doctor_condor.c */
void doctor_startd(struct doctor *doctor);
void doctor_cgroups(struct doctor *doctor);
void doctor_policy(struct doctor *doctor);
void doctor_rights(struct doctor *doctor);

/* doctor_node.c */
void doctor_privileges(struct doctor *doctor);
void doctor_plugins(struct doctor *doctor);
void doctor_storage(struct doctor *doctor);
void doctor_scripts(struct doctor *doctor);
