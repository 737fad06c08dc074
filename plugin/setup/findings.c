#include "setup/findings.h"

const char *const GRADE_NAMES[] = {"ok", "unknown", "warning", "fault"};

struct doctor doctor;

void doctor_say(enum grade grade, const char *remedy, const char *format, ...) {
    char raw[1024];
    char finding[sizeof raw];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(raw, sizeof raw, format, arguments);
    va_end(arguments);
    text_line(finding, sizeof finding, raw);
    struct builder item = builder_begin();
    put_text(&item, "check", doctor.check);
    put_text(&item, "result", GRADE_NAMES[grade]);
    put_text(&item, "finding", finding);
    text_line(raw, sizeof raw, remedy);
    put_text(&item, "remedy", raw);
    put_item(doctor.out, "findings", builder_end(&item));
    doctor.faults += grade == GRADE_FAULT;
}

bool doctor_is_live(int policy) {
    JSON_EACH (action, doctor.actions)
        if (!get_flag(action, "dry_run") &&
            text_equal(get_text(action, "policy"), POLICY_NAMES[policy]))
            return true;
    return doctor.setup.choice.policy[policy] == POLICY_LIVE;
}
