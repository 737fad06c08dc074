/* Questions to the startd. On failure they return false, and `problem` says why. */
#pragma once

#include "condor/client.h"

enum { SETTING_SIZE = 8192 };

bool condor_read_config(struct condor *condor, struct condor_config *out);
bool startd_read_slots(struct condor *condor, const char *address_file, bool with_rules,
                       slot_ads *out);

/* Finds the startd's address with the client's tools, once. All that follows needs it. */
bool startd_locate(struct condor *condor);

/* The same for this machine's schedd. */
bool schedd_locate(struct condor *condor);

#define STARTD_STATUS(condor, ...)                                                                 \
    CONDOR_RUN(condor, "condor_status", "-direct", (condor)->address, __VA_ARGS__)

struct setting {
    bool defined;
    char value[SETTING_SIZE]; /* Expanded, and printable. */
    char source[DIR_SIZE];    /* "FILE, line N" */
};

/* These ask the daemon ("startd") at the client's address, whose settings the files on disk may no
 * longer match. With no address, they read the files as that daemon would. */
char *condor_config_val(struct condor *condor, const char *daemon, bool *found, const char *option,
                        const char *name);
bool condor_read_setting(struct condor *condor, const char *daemon, const char *name,
                         struct setting *out);
#define startd_read_setting(condor, name, out) condor_read_setting(condor, "startd", name, out)

bool condor_lists_daemon(const struct setting *daemon_list, const char *daemon);

struct start_survey {
    size_t slots;   /* 0 if the startd is draining or does not answer. */
    size_t heeding; /* Their START looks at the gate. */
    size_t shut;    /* Their START is a plain false. */
};

/* Each slot's own START is asked, since a file read later may have replaced slotmem's. A drain
 * replaces it too, but only while it lasts, so draining slots are left out. */
struct start_survey startd_survey_start(struct condor *condor);

/* The reason of slotmem's own drains starts with this. 50-slotmem.conf looks for it too. */
#define DRAIN_REASON_PREFIX "slotmem: "

enum drainer { DRAINER_NOBODY, DRAINER_SLOTMEM, DRAINER_OTHER };

struct drain {
    enum drainer by;
    char id[32], reason[512];  /* Both are printable. */
    char node[FULL_NAME_SIZE]; /* What follows the @ in its slots' names. */
    /* Each of these is true if it holds for any slot. */
    bool claimed, unfinished;
    bool lacks_drop_in; /* The slot has no SlotmemDraining. */
    bool would_evict;   /* Its retirement time does not depend on SlotmemDraining. */
    bool no_retirement; /* Its retirement time is a plain 0. */
};

/* Says who drains the node and why, in one query. False if the startd does not answer. */
bool drain_read(struct condor *condor, struct drain *out);
