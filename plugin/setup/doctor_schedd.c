/* The schedd's part: without it, a job that slotmem or the kernel stops stays held for ever. */
#include "schedd/liveness.h"
#include "setup/checks.h"
#include "setup/terms.h"

#define SET_UP "Run `slotmem setup --policy elastic --live` on "

/* After a reconfig, the master takes a moment to start the daemon, and that to read the config. */
enum { DAEMON_SECONDS = 15 };

static struct liveness await_daemon(const struct schedd_settings *settings) {
    struct liveness liveness = liveness_read(settings);
    for (double deadline = clock_uptime() + DAEMON_SECONDS;
         clock_uptime() < deadline && liveness.state != LIVENESS_BEHIND &&
         (liveness.state == LIVENESS_DEAD ||
          !text_equal(liveness.settings, settings_describe(settings).text));
         liveness = liveness_read(settings))
        clock_pause(0.5);
    return liveness;
}

static void check_daemon(const struct schedd_settings *settings) {
    struct liveness liveness = await_daemon(settings);
    if (liveness.state == LIVENESS_DEAD)
        doctor_fault("Run `condor_on -subsystem " DAEMON_NAME "`, and read the MasterLog.",
                     "`slotmem learn --follow` does not run, so a job that is stopped stays held.");
    else if (liveness.problem[0])
        doctor_fault("Mend that. `slotmem history` has more.", "The daemon keeps failing: %s.",
                     liveness.problem);
    else if (liveness.state == LIVENESS_BEHIND)
        doctor_fault("See whether `slotmem learn --follow` is stopped, or waits for the schedd or "
                     "the collector.",
                     "The daemon is behind: it last caught up with the queue %s ago.",
                     show(round(liveness.age_seconds), UNIT_SECONDS).text);
    else if (!text_equal(liveness.settings, settings_describe(settings).text))
        doctor_fault("Run condor_reconfig.", "The daemon has older settings than the files: %s.",
                     liveness.settings);
    else if (liveness.state == LIVENESS_PAUSED)
        doctor_warning("Run `slotmem resume`.", "The daemon is paused, so held jobs wait.");
    else
        doctor_ok("The daemon follows the queue: %s.", liveness.settings);
}

static void check_modes(const struct schedd_settings *settings) {
    static const char REMEDY[] =
        "Take any such line out of your own files, then run `slotmem setup` and condor_reconfig.";
    const struct choice *choice = &doctor.setup.choice;
    bool learns = settings->learn != LEARN_OFF && !settings->learn_dry_run;
    if (choice_resizing(choice) == POLICY_LIVE && settings->dry_run)
        doctor_fault(REMEDY, "Resizing is set up as live, but SLOTMEM_DRY_RUN is true.");
    else if (choice->policy[LEARN] && learns != (choice->policy[LEARN] == POLICY_LIVE))
        doctor_fault(REMEDY, "learn is set up as %s, but the config has SLOTMEM_LEARN = %s%s.",
                     learns ? "a dry run" : "live", LEARN_MODE_NAMES[settings->learn],
                     settings->learn_dry_run ? " in a dry run" : "");
    else if (choice->policy[LEARN])
        doctor_ok("learn is %s: SLOTMEM_LEARN = %s.", learns ? "live" : "a dry run",
                  LEARN_MODE_NAMES[settings->learn]);
    if (settings->request_protected)
        doctor_warning("Take RequestMemory out of that list if jobs are to be resized.",
                       "No request is raised, since the site lets no owner edit RequestMemory "
                       "(PROTECTED_JOB_ATTRS or IMMUTABLE_JOB_ATTRS).");
}

static void check_for_old_transform(struct condor *files) {
    struct setting transform;
    if (condor_read_setting(files, "schedd", "JOB_TRANSFORM_Slotmem", &transform) &&
        transform.source[0])
        doctor_fault(
            "Delete that file, or slotmem's part of it, then run `slotmem setup` and "
            "condor_reconfig. Queued jobs keep their sizes.",
            "The job transform of slotmem 0.1, which weighs on the schedd, is still in %s.",
            transform.source);
}

static bool schedd_answers(struct condor schedd) {
    return schedd_locate(&schedd) &&
           condor_read_setting(&schedd, "schedd", "FULL_HOSTNAME", &(struct setting){0});
}

static void check_access_point(bool needed) {
    struct condor files = condor_find_tools("", -1);
    struct schedd_settings settings;
    bool read = settings_read(&files, &settings);
    unsigned before = doctor.faults;
    if (!read)
        doctor_fault("Mend that setting, and run condor_reconfig.", "%s.", files.problem);
    if (settings.old_transform)
        check_for_old_transform(&files);
    bool matters = read && (settings.installed || !settings.old_transform) &&
                   (needed || settings.installed || !doctor.executes);
    if (matters && !schedd_answers(files))
        doctor_fault("Start HTCondor, or read its SchedLog.",
                     "This machine's schedd does not answer.");
    else if (matters && !settings.installed && needed)
        doctor_fault(
            SET_UP "this machine, and condor_reconfig.",
            "The schedd lacks 50-slotmem-schedd.conf, so a job that is stopped stays held.");
    else if (matters && !settings.installed)
        doctor_ok("The schedd answers. No live policy here needs it to resize jobs.");
    else if (matters && terms_lost_in_master(&files, doctor_lost_term, NULL) &&
             doctor.faults == before)
        check_daemon(&settings);
    if (read && settings.installed)
        check_modes(&settings);
    settings_free(&settings);
}

/* The schedds of the jobs that run here say in their own ads whether they resize. */
static void check_schedds_of_jobs(void) {
    AUTO_FREE char *jobs = STARTD_STATUS(doctor.startd, "-snapshot", "-af:t",
                                         "MyType == \"Slot.Claim\"", "GlobalJobId");
    json_auto_t *schedds = json_object();
    char name[FULL_NAME_SIZE];
    for (char *rest = jobs, *cell[2]; ads_row(&rest, cell, COUNT_OF(cell));) {
        TEXT_LABEL(name, text_split(&cell[1], '#'));
        if (text_equal(cell[0], "true"))
            json_object_set_new(schedds, name, json_null());
    }
    struct condor pool = condor_find_tools("", -1);
    AUTO_FREE char *ads = json_object_size(schedds)
                              ? CONDOR_RUN(&pool, "condor_status", "-schedd", "-af:t", "Name",
                                           "SlotmemResizes =?= true")
                              : NULL;
    for (char *rest = ads, *cell[2]; ads_row(&rest, cell, COUNT_OF(cell));) {
        TEXT_LABEL(name, cell[0]);
        if (json_object_get(schedds, name))
            json_object_set_new(schedds, name, json_boolean(text_equal(cell[1], "true")));
    }
    const char *schedd;
    json_t *resizes;
    json_object_foreach(schedds, schedd, resizes) {
        if (json_is_true(resizes))
            doctor_ok("Jobs from %s are resized and released.", schedd);
        else if (json_is_false(resizes))
            doctor_fault(FORMAT(SET_UP "%s.", schedd),
                         "The schedd %s does not resize jobs, so one that is stopped stays held.",
                         schedd);
        else
            doctor_unknown("Run `slotmem doctor` there.",
                           "The collector does not say whether %s resizes its jobs.", schedd);
    }
    if (!json_object_size(schedds) && !doctor.submits)
        doctor_unknown("Try again while a job runs here. " SET_UP "each access point.",
                       "No job shows which schedds must release what slotmem stops.");
}

void doctor_schedd(void) {
    bool stops = doctor.startd && doctor_is_live(ELASTIC);
    bool needed = false;
    for (int i = 0; i < POLICIES; i++)
        needed |= policy_acts_on_schedd(i) && doctor_is_live(i);
    if (doctor.submits)
        check_access_point(needed);
    if (stops)
        check_schedds_of_jobs();
}
