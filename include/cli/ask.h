/* Questions to the running startd that only commands ask, with the caller's own rights. */
#pragma once

#include "sample/sampler.h"

enum { SETTING_SIZE = 8192 };

struct asker {
    struct condor_tools tools;
    char address[1024];
    char problem[PROBLEM_SIZE]; /* Why the latest call failed, in printable text. */
};

struct setting {
    bool defined;
    char value[SETTING_SIZE]; /* Expanded, and printable. */
    char source[DIR_SIZE];    /* "FILE, line N" */
};

/* The sampler says where a startd with a config of its own is, if it has run. */
bool ask_open(struct asker *asker, const struct sampler *sampler);

/* Runs `TOOL OPTION ADDRESS WORDS...`; NULL ends the words. Returns the output for the caller to
 * free, or NULL. */
char *ask_tool(struct asker *asker, const char *tool, const char *option, const char *const *words);

#define ASK_SLOTS(asker, ...)                                                                      \
    ask_tool(asker, "condor_status", "-direct", (const char *const[]){__VA_ARGS__, NULL})

/* Cuts the next row of `count` tab-separated cells off *rest, passing over other lines. */
bool ask_row(char **rest, char **cells, size_t count);

/* The value in force in the startd, which the files on disk may no longer match. */
bool ask_setting(struct asker *asker, const char *name, struct setting *out);

/* The same for a setting that a slot type may override. */
bool ask_slot_setting(struct asker *asker, double slot_type, const char *name, struct setting *out);

struct rounding {
    char setting[64], expression[512];
    double bytes; /* NaN if it depends on more of the job than its memory and cores. */
};

/* What the partitionable slot with this SlotID makes of a request. */
bool ask_rounding(struct asker *asker, double slot_id, double request_bytes, double cpus,
                  struct rounding *out);
