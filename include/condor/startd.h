/* Questions to the startd. On failure they return false, and `problem` says why. */
#pragma once

#include "condor/client.h"

enum { SETTING_SIZE = 8192 };

bool condor_read_config(const struct condor_tools *tools, struct condor_config *out,
                        char problem[PROBLEM_SIZE]);
bool startd_read_slots(const struct condor_tools *tools, const char *address_file, slot_ads *out,
                       char problem[PROBLEM_SIZE]);

/* Finds the startd's address with the client's tools, once. All that follows needs it. */
bool startd_locate(struct condor *condor);

#define STARTD_STATUS(condor, ...)                                                                 \
    CONDOR_RUN(condor, "condor_status", "-direct", (condor)->address, __VA_ARGS__)

struct setting {
    bool defined;
    char value[SETTING_SIZE]; /* Expanded, and printable. */
    char source[DIR_SIZE];    /* "FILE, line N" */
};

/* The value in force in the startd, which the files on disk may no longer match. */
bool startd_read_setting(struct condor *condor, const char *name, struct setting *out);

struct rounding {
    char setting[64], expression[512];
    double bytes; /* NaN if it depends on more of the job than its memory and cores. */
};

/* What the partitionable slot with this SlotID makes of a request. */
bool startd_read_rounding(struct condor *condor, double slot_id, double request_bytes, double cpus,
                          struct rounding *out);
