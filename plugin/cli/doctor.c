#include "setup/doctor.h"

#include "setup/setup.h"

enum { INDENT = 20 };

static const struct {
    const char *name;
    enum tone tone;
} GRADES[] = {
    {"ok", TONE_GOOD}, {"unknown", TONE_PLAIN}, {"warning", TONE_WARNING}, {"fault", TONE_BAD}};

/* These are for an execute node. */
static const struct {
    const char *name;
    void (*run)(void);
} CHECKS[] = {
    {"privileges", doctor_privileges}, {"startd", doctor_startd},   {"cgroups", doctor_cgroups},
    {"plugins", doctor_plugins},       {"policy", doctor_policy},   {"scripts", doctor_scripts},
    {"rights", doctor_rights},         {"storage", doctor_storage}, {"loans", doctor_loans},
};

struct doctor doctor;
static struct builder out;
static const char *check; /* This is the name of the check that is running. */

void doctor_say(enum grade grade, const char *remedy, const char *format, ...) {
    char raw[1024];
    char finding[sizeof raw];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(raw, sizeof raw, format, arguments);
    va_end(arguments);
    text_line(finding, sizeof finding, raw);
    struct builder item = builder_begin();
    put_text(&item, "check", check);
    put_text(&item, "result", GRADES[grade].name);
    put_text(&item, "finding", finding);
    text_line(raw, sizeof raw, remedy);
    put_text(&item, "remedy", raw);
    put_item(&out, "findings", builder_end(&item));
    doctor.faults += grade == GRADE_FAULT;
}

static void print_findings(const json_t *document) {
    JSON_EACH (item, json_object_get(document, "findings")) {
        enum tone tone = TONE_PLAIN;
        for (size_t i = 0; i < COUNT_OF(GRADES); i++)
            tone = text_equal(GRADES[i].name, get_text(item, "result")) ? GRADES[i].tone : tone;
        char label[64];
        TEXT_FORMAT(label, "%s%-7s%s %-11s", cli_tone(tone), get_text(item, "result"),
                    cli_tone(TONE_PLAIN), get_text(item, "check"));
        cli_paragraph(INDENT, label, "%s", get_text(item, "finding"));
        if (get_text(item, "remedy")[0])
            cli_paragraph(INDENT, "", "Remedy: %s", get_text(item, "remedy"));
    }
    double faults = get_number(document, "faults");
    printf("\n%.0f fault%s.\n", faults, faults == 1 ? "" : "s");
}

static int command_doctor(void) {
    struct sampler *sampler = this_node_sampler();
    /* The checks report these two themselves, so the sampler need not log them. */
    sampler->said_unprivileged = sampler->startd.said_silent = true;
    sampler_run_to_rest(sampler);
    doctor.sampler = sampler;

    TEXT_COPY(doctor.prefix, paths_prefix());
    setup_load("");

    /* A machine that has neither daemon in its config is taken to be meant as an execute node. */
    struct condor files = condor_find_tools("", -1);
    struct setting daemons = {0};
    condor_read_setting(&files, "master", "DAEMON_LIST", &daemons);
    doctor.submits = condor_lists_daemon(&daemons, "SCHEDD");
    doctor.executes =
        !doctor.submits || sampler->startd.pid || condor_lists_daemon(&daemons, "STARTD");

    out = builder_begin_document();
    put_list(&out, "findings");
    for (size_t i = 0; i < COUNT_OF(CHECKS); i++) {
        check = CHECKS[i].name;
        if (doctor.executes)
            CHECKS[i].run();
    }
    check = "setup";
    doctor_setup();
    check = "schedd";
    doctor_schedd();
    check = "selinux";
    doctor_selinux();
    put_number(&out, "faults", doctor.faults);
    return cli_show(&out, print_findings, doctor.faults ? EXIT_NO : EXIT_SUCCESS);
}

COMMAND(doctor, TO_LOOK, NULL, "Check the set-up, and print the remedy for each fault.");
