/* Asking the startd, through HTCondor's own tools. Every call may block for a while. */
#pragma once

#include "condor/ads.h"

enum { PROBLEM_SIZE = 200 };

struct condor_tools {
    char dir[DIR_SIZE];         /* Empty if HTCondor is not installed. */
    char config_file[DIR_SIZE]; /* The startd's CONDOR_CONFIG, if it has one. */
};

/* Looks beside the running startd (a descriptor from proc_open(), or -1), then in the usual places
 * under `root`. */
struct condor_tools condor_find_tools(const char *root, int startd);

/* On failure these return false, and `problem` says why in printable text. */
bool condor_read_config(const struct condor_tools *tools, struct condor_config *out,
                        char problem[PROBLEM_SIZE]);
bool startd_read_slots(const struct condor_tools *tools, const char *address_file, slot_ads *out,
                       char problem[PROBLEM_SIZE]);
