/* What the startd says about its slots, and the parsers of its tools' output. No I/O. */
#pragma once

#include "base/vec.h"
#include "condor/names.h"

enum { JOB_ID_SIZE = 24, FULL_NAME_SIZE = 192, OWNER_SIZE = 48 };

/* Every string has been through text_label(). Unknown strings are empty, and numbers NaN. */
struct slot_ad {
    char slot[SLOT_SIZE], name[FULL_NAME_SIZE];
    char job_id[JOB_ID_SIZE], global_job_id[FULL_NAME_SIZE], owner[OWNER_SIZE];
    char user[FULL_NAME_SIZE];
    bool partitionable, claimed;
    double memory_bytes, requested_bytes, cpus;
    pid_t starter; /* 0 where the startd does not say. */
};

typedef VEC(struct slot_ad) slot_ads;
typedef VEC(struct execute_dir) execute_dirs;

struct condor_config {
    char address_file[DIR_SIZE], history_file[DIR_SIZE];
    execute_dirs execute;
};

/* The expressions to give `condor_status -af:tV`; NULL ends them. */
extern const char *const ADS_COLUMNS[];

/* Parses that command's output, which is cut up. Other lines are passed over. */
int ads_parse(char *text, slot_ads *out);

/* Parses the output of `condor_config_val -dump -expand`, which is cut up. */
int ads_parse_config(char *text, struct condor_config *out);

/* A ClassAd string as a label, up to the `stop` character; empty for any other value. */
void ads_string(const char *literal, char stop, char *out, size_t size);

/* A ClassAd number from 0 to 10^12; NaN for any other value. */
double ads_number(const char *literal);
