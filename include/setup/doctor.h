/* `slotmem doctor`. Each check looks, changes nothing, and adds its findings. */
#pragma once

#include "cli/cli.h"

/* What the checks work with. */
extern struct doctor {
    const struct sampler *sampler;
    char prefix[DIR_SIZE];  /* This command is installed under it. */
    bool executes, submits; /* The machine is an execute node; an access point. */
    struct condor *startd;  /* NULL unless it has answered. */
    unsigned faults;
} doctor;

/* A warning is about something that slotmem can do without. */
enum grade { GRADE_OK, GRADE_UNKNOWN, GRADE_WARNING, GRADE_FAULT };

/* Adds a finding. The remedy tells the admin what to do. */
void doctor_say(enum grade grade, const char *remedy, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
#define doctor_ok(...) doctor_say(GRADE_OK, "", __VA_ARGS__)
#define doctor_unknown(...) doctor_say(GRADE_UNKNOWN, __VA_ARGS__)
#define doctor_warning(...) doctor_say(GRADE_WARNING, __VA_ARGS__)
#define doctor_fault(...) doctor_say(GRADE_FAULT, __VA_ARGS__)

/* doctor_condor.c */
void doctor_startd(void);
void doctor_cgroups(void);
void doctor_policy(void);
void doctor_rights(void);
void doctor_lost_term(const char *setting, const char *source);

/* doctor_setup.c. The second gives the name of a live action whose command matches, or NULL. */
void doctor_setup(void);
const char *doctor_live_action(const char *commands);

void doctor_schedd(void);
void doctor_selinux(void);

/* doctor_loans.c */
void doctor_loans(void);

/* doctor_node.c */
double doctor_collectd_start(void); /* In seconds since 1970, or NaN if none runs. */
void doctor_privileges(void);
void doctor_plugins(void);
void doctor_storage(void);
void doctor_scripts(void);
