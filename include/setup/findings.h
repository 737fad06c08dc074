/* What the checks of `slotmem doctor` work with, and where they put what they find. */
#pragma once

#include "setup/plan.h"
#include "store/paths.h"
#include "store/this_node.h"

extern struct doctor {
    const struct sampler *sampler;
    struct plan setup;      /* What `slotmem setup` has recorded. */
    json_t *snapshot;       /* collectd's, or NULL if that has stopped updating it. */
    json_t *actions;        /* Those that collectd runs, which only root can read. */
    bool executes, submits; /* The machine is an execute node; an access point. */
    struct condor *startd;  /* NULL unless it has answered. */
    const char *check;      /* The name of the check that is running. */
    struct builder *out;
    unsigned faults;
} doctor;

/* A warning is about something that slotmem can do without. */
enum grade { GRADE_OK, GRADE_UNKNOWN, GRADE_WARNING, GRADE_FAULT, GRADES };
extern const char *const GRADE_NAMES[GRADES];

/* Adds a finding. The remedy tells the admin what to do. */
void doctor_say(enum grade grade, const char *remedy, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
#define doctor_ok(...) doctor_say(GRADE_OK, "", __VA_ARGS__)
#define doctor_unknown(...) doctor_say(GRADE_UNKNOWN, __VA_ARGS__)
#define doctor_warning(...) doctor_say(GRADE_WARNING, __VA_ARGS__)
#define doctor_fault(...) doctor_say(GRADE_FAULT, __VA_ARGS__)

/* Whether setup has made the policy live, or collectd runs a live action of it. */
bool doctor_is_live(int policy);
