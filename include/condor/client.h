/* The one way in which slotmem runs HTCondor's tools. Every call may block for a while. */
#pragma once

#include "base/child.h"
#include "condor/ads.h"

enum { PROBLEM_SIZE = 200, CONDOR_MAX_WORDS = 32 };

struct condor {
    char dir[DIR_SIZE];         /* Empty if HTCondor is not installed. */
    char config_file[DIR_SIZE]; /* The startd's CONDOR_CONFIG, if it has one. */
    bool as_caller;         /* The caller's PATH and environment apply instead, as in a shell. */
    double timeout_seconds; /* For each tool; 0 means 10 s. */
    char address[1024];     /* The startd's. By that it answers even with no collector. */
    char problem[PROBLEM_SIZE]; /* Why the latest call failed, in printable text. */
};

/* Looks beside the running startd (a descriptor from proc_open(), or -1), then in the usual places
 * under `root`. */
struct condor condor_find_tools(const char *root, int startd);

/* For the collector and the schedd, which are asked as the caller's own shell would ask them. */
struct condor condor_as_caller(void);

/* Runs the tool words[0] with the other words, which NULL ends. Returns what it printed, for the
 * caller to free, or NULL if it failed. With `succeeded`, any exit status gives the output. */
char *condor_run(struct condor *condor, const char *const *words, bool *succeeded);

/* The same for output of any length, which the reader gets as it comes. */
bool condor_stream(struct condor *condor, const char *const *words, child_reader *reader,
                   void *context);

#define CONDOR_WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})
#define CONDOR_RUN(condor, ...) condor_run(condor, CONDOR_WORDS(__VA_ARGS__), NULL)

/* One setting from the config files, or "" if it is not known. */
void condor_file_setting(struct condor *condor, const char *name, char *out, size_t size);
