/* Whether the policy `overcommit` is in effect, on an execute node and on an access point. */
#include "account/view.h"
#include "setup/checks.h"
#include "setup/overcommit.h"

#define SET_UP "Run `slotmem setup --policy overcommit --live`"

static bool has_term(const char *name, const char *term) {
    struct setting setting;
    if (!startd_read_setting(doctor.startd, name, &setting) || strstr(setting.value, term))
        return true;
    doctor_lost_term(NULL, name, setting.source);
    return false;
}

static void check_access_points(void) {
    struct condor pool = condor_find_tools("", -1);
    AUTO_FREE char *rows = CONDOR_RUN(&pool, "condor_status", "-schedd", "-af:t", "Name",
                                      "SlotmemSecondStart =?= true");
    if (!rows)
        doctor_unknown("Try again.",
                       "The collector does not say whose jobs may be opportunistic: %s",
                       pool.problem);
    for (char *rest = rows, *cell[2]; ads_row(&rest, cell, COUNT_OF(cell));)
        if (text_equal(cell[1], "true"))
            doctor_ok("Jobs from %s may be opportunistic.", cell[0]);
        else
            doctor_warning(SET_UP " and `slotmem doctor` there.",
                           "No job from %s is opportunistic.", cell[0]);
}

static void check_node(enum policy_state wanted, const char *mode) {
    struct condor files = condor_find_tools("", -1);
    bool dry = text_equal(mode, OVERCOMMIT_IS_DRY_RUN);
    struct need lack = overcommit_lacks(&files);
    if (lack.finding[0])
        return doctor_fault(lack.remedy, "%s", lack.finding);
    if (!mode[0] || (wanted && dry != (wanted == POLICY_DRY_RUN)))
        return doctor_fault("Take out any Overcommit or DryRun of the site's own, run `slotmem "
                            "setup`, and restart collectd.",
                            "overcommit is set up as %s, but collectd does not run it so.",
                            wanted == POLICY_LIVE ? "live" : "a dry run");
    if (text_after(mode, OVERCOMMIT_IS_HINDERED))
        doctor_fault(
            "It needs the capabilities and the HTCondor settings that `slotmem setup` installs.",
            "The node takes %s.", mode);
    else if (dry || !doctor.startd ||
             (has_term("START", "SlotmemBeyondRam") &&
              has_term("CLAIM_WORKLIFE", "SlotmemBacking")))
        doctor_ok("overcommit is %s.",
                  dry ? "a dry run, so the node takes all that it advertises" : mode);
    struct need gain = overcommit_would_gain_by(&files, doctor.startd);
    if (gain.finding[0])
        doctor_warning(gain.remedy, "%s", gain.finding);
    if (!dry)
        check_access_points();
}

static void check_second_start(void) {
    struct condor pool = condor_find_tools("", -1);
    static const char WORD[] = "SlotmemSecondStart =?= true ? \"yes\" : "
                               "isUndefined(SlotmemSiteRules) ? \"lost\" : \"rules\"";
    AUTO_FREE char *row = schedd_locate(&pool) ? CONDOR_RUN(&pool, "condor_status", "-schedd",
                                                            "-direct", pool.address, "-af", WORD)
                                               : NULL;
    if (!row || !row[0])
        doctor_unknown("Try again.",
                       "The schedd does not say whether its jobs may be opportunistic.");
    else if (strstr(row, "yes"))
        doctor_ok("This access point's jobs may be opportunistic.");
    else if (strstr(row, "lost"))
        doctor_fault(SET_UP ", and condor_reconfig.", "The schedd's ad lacks SlotmemSecondStart.");
    else
        doctor_warning(
            "If none would, set SLOTMEM_SECOND_START = true, and run condor_reconfig.",
            "No job of this access point is opportunistic: a SYSTEM_PERIODIC_HOLD or _REMOVE "
            "might stop one that starts twice.");
}

void doctor_overcommit(void) {
    const struct choice *choice = &doctor.setup.choice;
    char mode[160];
    text_line(mode, sizeof mode, get_text(doctor.snapshot, "overcommit"));
    if (doctor.executes && doctor.snapshot && (mode[0] || choice_on_node(choice, OVERCOMMIT)))
        check_node(choice_on_node(choice, OVERCOMMIT), mode);
    if (choice->submit && choice->policy[OVERCOMMIT] == POLICY_LIVE)
        check_second_start();
}
