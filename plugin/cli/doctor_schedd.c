/* The schedd's part: without it, a job that slotmem or the kernel stops stays held for ever. */
#include "cli/doctor.h"
#include "cli/setup.h"
#include "cli/terms.h"

#define SET_UP "Run `slotmem setup --policy elastic --live` on "

enum { LEARNER_SECONDS = 15 };

static struct condor schedd;

/* Jobs of these kinds are resized, unless they have retry_request_memory. */
static const char RESIZED[] = "MyType == \"Slot.Claim\" && member(JobUniverse, {5, 10, 11}) && "
                              "!stringListIMember(\"RequestMemory\", TransformOnEvict ?: \"\")";

/* After a reconfig, the master takes a moment to start it. */
static bool learner_runs(void) {
    static const char WORDS[] = "/slotmem\0learn\0--follow";
    for (double deadline = clock_uptime() + LEARNER_SECONDS; clock_uptime() < deadline;
         clock_pause(1)) {
        AUTO_CLOSEDIR DIR *proc = opendir("/proc");
        for (const struct dirent *entry; proc && (entry = readdir(proc));) {
            char line[PATH_MAX];
            ssize_t length =
                file_peek(dirfd(proc), FORMAT("%s/cmdline", entry->d_name), line, sizeof line);
            if (length > 0 && memmem(line, (size_t)length, WORDS, sizeof WORDS))
                return true;
        }
    }
    return false;
}

static void check_learning(void) {
    struct setting mode;
    if (!condor_read_setting(&schedd, "schedd", "SLOTMEM_LEARN", &mode))
        return;
    bool learns = !strcasecmp(mode.value, "up") || !strcasecmp(mode.value, "both");
    if (learns != (setup.policy[LEARN] == POLICY_LIVE))
        doctor_fault("Take any such line out of your own files, then run `slotmem setup` and "
                     "condor_reconfig.",
                     "learn is set up as %s, but the schedd has SLOTMEM_LEARN = %s.",
                     learns ? "a dry run" : "live", mode.value);
    else if (learns && !geteuid() && !learner_runs())
        doctor_fault("Run `condor_on -subsystem SLOTMEM_LEARNER`, and read the MasterLog.",
                     "learn is set up as live, but `slotmem learn --follow` does not run.");
    else
        doctor_ok("learn is %s: SLOTMEM_LEARN = %s.", learns ? "live" : "a dry run", mode.value);
}

/* Returns whether this machine's schedd resizes the jobs that are submitted now. */
static bool check_own_schedd(bool needed) {
    char file[DIR_SIZE];
    char address[sizeof schedd.address] = "";
    schedd = condor_find_tools("", -1);
    condor_file_setting(&schedd, "SCHEDD_ADDRESS_FILE", file, sizeof file);
    file_peek(AT_FDCWD, file, address, sizeof address);
    text_line(schedd.address, sizeof schedd.address, address);
    struct setting transform;
    if (schedd.address[0] != '<' ||
        !condor_read_setting(&schedd, "schedd", "JOB_TRANSFORM_Slotmem", &transform)) {
        doctor_fault("Start HTCondor, or read its SchedLog.",
                     "This machine's schedd does not answer.");
        return false;
    }
    unsigned before = doctor.faults;
    if (!needed)
        doctor_ok("The schedd answers. No live policy here needs it to resize jobs.");
    else if (!transform.defined)
        doctor_fault(
            SET_UP "this machine, and condor_reconfig.",
            "The schedd lacks 50-slotmem-schedd.conf, so a job that is stopped stays held.");
    else if (!terms_lost_in_schedd(&schedd, doctor_lost_term))
        doctor_unknown("Try again.", "%s", schedd.problem);
    else if (doctor.faults == before)
        doctor_ok("The schedd resizes and releases the jobs that outgrow their request.");
    if (setup.policy[LEARN])
        check_learning();
    return needed && doctor.faults == before;
}

/* A job's ad shows whether its schedd had slotmem's part when it was submitted. So each schedd is
 * judged by its latest job. */
static void check_jobs(const char *own_name) {
    AUTO_FREE char *text = STARTD_STATUS(doctor.startd, "-snapshot", "-af:t",
                                         FORMAT("ifThenElse(%s, GlobalJobId, undefined)", RESIZED),
                                         "isUndefined(SlotmemFirstRequest)");
    json_auto_t *latest = json_object();
    for (char *rest = text, *cell[2]; ads_row(&rest, cell, COUNT_OF(cell));) {
        char name[FULL_NAME_SIZE];
        const char *mark = strrchr(cell[0], '#');
        json_int_t submitted = mark ? strtoll(mark + 1, NULL, 10) : 0;
        TEXT_LABEL(name, FORMAT("%.*s", (int)strcspn(cell[0], "#"), cell[0]));
        if (mark && !(get_number(json_object_get(latest, name), "time") > (double)submitted))
            json_object_set_new(
                latest, name,
                json_pack("{sI sb}", "time", submitted, "lacks", text_equal(cell[1], "true")));
    }
    const char *name;
    json_t *job;
    json_object_foreach(latest, name, job) {
        if (!get_flag(job, "lacks"))
            doctor_ok("Jobs from %s are resized and released.", name);
        else if (text_equal(name, own_name))
            doctor_warning("Release any such job by hand, with a larger RequestMemory.",
                           "Running jobs were submitted before the schedd had slotmem's part. One "
                           "that is stopped stays held.");
        else
            doctor_fault(
                FORMAT(SET_UP "%s. It holds for jobs that are submitted from then on.", name),
                "The latest job from %s lacks the schedd's part, so if it is stopped it "
                "stays held.",
                name);
    }
    if (!json_object_size(latest) && !doctor.submits)
        doctor_unknown("Try again while a job runs here. " SET_UP "each access point.",
                       "No job's ad shows whether its schedd releases what slotmem stops.");
}

void doctor_schedd(void) {
    bool stops = doctor.startd && (doctor_live_action("*[/ ]@(requeue|grow)?( *)") ||
                                   setup.policy[ELASTIC] == POLICY_LIVE);
    bool needed =
        stops || setup.policy[ELASTIC] == POLICY_LIVE || setup.policy[LEARN] == POLICY_LIVE;
    char name[FULL_NAME_SIZE] = "";
    if (doctor.submits && (needed || setup.policy[LEARN] || !doctor.executes) &&
        check_own_schedd(needed)) {
        struct setting host;
        struct setting given;
        condor_read_setting(&schedd, "schedd", "FULL_HOSTNAME", &host);
        condor_read_setting(&schedd, "schedd", "SCHEDD_NAME", &given);
        TEXT_LABEL(name, !given.defined             ? host.value
                         : strchr(given.value, '@') ? given.value
                                                    : FORMAT("%s@%s", given.value, host.value));
    }
    if (stops)
        check_jobs(name);
}
