/* What the startd says about its slots, and the parsers of its tools' output. No I/O. */
#pragma once

#include "condor/first_run.h"
#include "condor/identity.h"
#include "condor/names.h"

/* Unknown numbers are NaN. */
struct slot_ad {
    struct identity who; /* The startd may not tell the starter, and never tells its start time. */
    bool partitionable, claimed;
    bool backfill; /* It offers the primary slots' memory a second time. */
    double memory_bytes, requested_bytes, cpus;
    enum truth may_be_cut_short; /* See condor/first_run.h for both. */
    bool access_point_agrees;
};

typedef VEC(struct slot_ad) slot_ads;
typedef VEC(struct execute_dir) execute_dirs;

#define DEFAULT_BASE_CGROUP "htcondor"

struct condor_config {
    char address_file[DIR_SIZE], history_file[DIR_SIZE];
    char base_cgroup[DIR_SIZE]; /* Empty if jobs get no cgroups. */
    execute_dirs execute;
};

/* `condor_status -snapshot` also gives the startd's copy of each job's ad, where the submitter may
 * have put any attribute. Of those ads, only the job's name, its request and whether it may be
 * cut short are evaluated. */
#define OF_SLOT(attribute) "ifThenElse(MyType == \"Machine\", " attribute ", undefined)"

#define SLOT_KIND "ifThenElse(BackfillSlot =?= true, strcat(\"Backfill\", SlotType), SlotType)"

// clang-format off
#define MAY_START_TWICE \
    "MyType == \"Slot.Claim\" ? " MAY_BE_CUT_SHORT("MY") " : " OF_SLOT(ACCESS_POINT_AGREES("GlobalJobId"))
// clang-format on

/* The expressions to give `condor_status -af:tV`. MAY_START_TWICE or undefined comes last. */
#define ADS_COLUMNS                                                                                \
    "MyType", OF_SLOT("Name"), OF_SLOT(SLOT_KIND), OF_SLOT("State"), OF_SLOT("Memory"),            \
        OF_SLOT("Cpus"), OF_SLOT("JobId"), OF_SLOT("RemoteUser"), OF_SLOT("StarterPid"),           \
        "GlobalJobId", "ifThenElse(MyType == \"Slot.Claim\", int(RequestMemory), undefined)"

/* Parses that command's output, which is cut up. Other lines are passed over. */
int ads_parse(char *text, slot_ads *out);

/* Parses the output of `condor_config_val -dump -expand`, which is cut up. */
int ads_parse_config(char *text, struct condor_config *out);

/* Cuts the next row of `count` tab-separated cells off *rest, which may be NULL. The last cell
 * takes the rest of its line. Lines with fewer, such as a tool's warnings, are passed over. */
bool ads_row(char **rest, char **cells, size_t count);

/* Cuts the quotes off a ClassAd string, in place. Any other value stays as it is. */
char *ads_unquote(char *cell);

/* Whether an attribute's name can have this character, without being put in quotes. */
static inline bool ads_is_name_character(char character) {
    return (character >= 'a' && character <= 'z') || (character >= 'A' && character <= 'Z') ||
           (character >= '0' && character <= '9') || character == '_';
}

/* "host" for "slot1@host". */
const char *ads_node_of(const char *slot_name);

/* A ClassAd string as a label, up to the `stop` character; empty for any other value. */
void ads_string(const char *literal, char stop, char *out, size_t size);

/* From untrusted texts such as slot1_2@host and alice@example.org, and a GlobalJobId. */
struct identity ads_identity(const char *slot, const char *user, const char *global_job_id);

/* A ClassAd number from 0 to 10^12; NaN for any other value. */
double ads_number(const char *literal);
