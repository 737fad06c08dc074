#include "setup/doctor.h"

#include "cli/cli.h"
#include "setup/findings.h"

enum { INDENT = 20 };

static const enum tone TONES[GRADES] = {TONE_GOOD, TONE_PLAIN, TONE_WARNING, TONE_BAD};

static void print_findings(const json_t *document) {
    JSON_EACH (item, json_object_get(document, "findings")) {
        enum tone tone = TONE_PLAIN;
        for (size_t i = 0; i < GRADES; i++)
            tone = text_equal(GRADE_NAMES[i], get_text(item, "result")) ? TONES[i] : tone;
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
    struct builder out = builder_begin_document();
    unsigned faults = doctor_run(&out);
    return cli_show(&out, print_findings, faults ? EXIT_NO : EXIT_SUCCESS);
}

COMMAND(doctor, TO_LOOK, NULL, "Check the set-up, and print the remedy for each fault.");
