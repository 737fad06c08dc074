/* SELinux's denials leave no other trace than a figure that is unknown, or an action that fails. */
#include "setup/checks.h"

#define AUDIT_LOG "/var/log/audit/audit.log"

enum { TAIL_BYTES = 8 << 20, MAX_SHOWN = 5, RECENT_SECONDS = 3600 };

/* The word after the key, as text that is safe to print. */
static struct shown field(const char *line, const char *key) {
    struct shown out = {"?"};
    const char *value = strstr(line, key);
    if (value) {
        value += strlen(key);
        TEXT_LABEL(out.text, FORMAT("%.*s", (int)strcspn(value, " \"\n"), value));
    }
    return out;
}

/* The type is the third part of user:role:type:level. */
static struct shown type_of(const char *line, const char *key) {
    struct shown out = {"?"};
    const char *context = strstr(line, key);
    char type[64];
    if (context && sscanf(context, "%*[^:]:%*[^:]:%63[a-z0-9_]", type) == 1)
        TEXT_COPY(out.text, type);
    return out;
}

/* Only the kernel writes lines of this type. Other denials of collectd's may be any plugin's. */
static void report_denial(const char *line, double since, json_t *said) {
    const char *time = text_after(line + (text_after(line, "node=") ? strcspn(line, " ") + 1 : 0),
                                  "type=AVC msg=audit(");
    if (!time || strtod(time, NULL) < since || !strstr(line, " denied ") ||
        strstr(line, " permissive=1"))
        return;
    struct shown source = type_of(line, " scontext=");
    struct shown target = type_of(line, " tcontext=");
    if (!text_equal(source.text, "collectd_t") && !strstr(target.text, "slotmem") &&
        !text_equal(field(line, " comm=\"").text, "slotmem"))
        return;
    struct formatted finding =
        text_formatted("SELinux has denied %s the right \"%s\" on a %s of type %s.", source.text,
                       field(line, " { ").text, field(line, " tclass=").text, target.text);
    if (json_object_get(said, finding.text) || json_object_size(said) >= MAX_SHOWN)
        return;
    json_object_set_new(said, finding.text, json_true());
    doctor_fault(FORMAT("Run `semodule -i %s/share/slotmem/selinux/slotmem.cil`, `restorecon -R "
                        "/run/slotmem /var/lib/slotmem` and `systemctl restart collectd`. If it "
                        "recurs, `ausearch -m avc -ts recent | audit2allow` gives the rule.",
                        paths_prefix()),
                 "%s", finding.text);
}

void doctor_selinux(void) {
    char enforcing[4];
    file_peek(AT_FDCWD, "/sys/fs/selinux/enforce", enforcing, sizeof enforcing);
    FILE *log = fopen(AUDIT_LOG, "re");
    if (!log) {
        if (enforcing[0] == '1')
            doctor_unknown("Run it as root, with auditd running.",
                           "SELinux is enforcing, and " AUDIT_LOG " cannot be read.");
        return;
    }
    double ticks = get_number(doctor.snapshot, "collectd_ticks");
    double since = clock_wall() - clock_uptime() + ticks / (double)sysconf(_SC_CLK_TCK);
    json_auto_t *said = json_object();
    AUTO_FREE char *line = NULL;
    size_t room = 0;
    /* After a seek the first line is only a part, which could start with a user's text. */
    bool whole = fseek(log, -TAIL_BYTES, SEEK_END) < 0;
    for (; getline(&line, &room, log) > 0; whole = true)
        if (whole)
            report_denial(line, isnan(since) ? clock_wall() - RECENT_SECONDS : since, said);
    fclose(log);
    if (enforcing[0] == '1' && !json_object_size(said))
        doctor_ok("SELinux is enforcing, and has logged no denial since collectd started.");
}
