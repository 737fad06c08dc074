#include "store/gate.h"

#include "linux/node.h"
#include "store/json.h"

#define PREFIX "gate."

struct boot {
    char id[40];
};

static struct boot this_boot(void) {
    struct boot boot;
    AUTO_CLOSE int proc = open("/proc", O_PATH | O_DIRECTORY | O_CLOEXEC);
    node_read_boot_id(proc, boot.id, sizeof boot.id);
    return boot;
}

static void name_file(char out[NAME_MAX + 1], const char *holder) {
    char label[128];
    TEXT_LABEL(label, holder);
    text_format(out, NAME_MAX + 1, PREFIX "%s.json", label);
}

int gate_close(const char *dir, const char *holder, const char *reason) {
    char name[NAME_MAX + 1];
    name_file(name, holder);
    struct builder out = builder_begin_for_boot(this_boot().id);
    put_number(&out, "uptime", clock_uptime());
    put_text(&out, "reason", reason);
    bool failing = false;
    return document_save(dir, name, builder_end(&out), 0644, &failing);
}

int gate_reopen(const char *dir, const char *holder) {
    char only[NAME_MAX + 1];
    name_file(only, holder ? holder : "");
    AUTO_CLOSEDIR DIR *listing = opendir(dir);
    if (!listing)
        return errno == ENOENT ? 0 : -errno;
    int removed = 0;
    for (const struct dirent *entry; (entry = readdir(listing));) {
        if (holder ? !text_equal(entry->d_name, only) : !text_after(entry->d_name, PREFIX))
            continue;
        if (unlinkat(dirfd(listing), entry->d_name, 0) == 0)
            removed++;
        else if (errno != ENOENT)
            return -errno;
    }
    return removed;
}

struct gate gate_read(const char *dir) {
    struct gate gate = {0};
    double oldest = INFINITY;
    AUTO_CLOSEDIR DIR *listing = opendir(dir);
    for (const struct dirent *entry; listing && (entry = readdir(listing));) {
        if (!text_after(entry->d_name, PREFIX))
            continue;
        json_t *hold = document_load_for_boot(dir, entry->d_name, this_boot().id, false);
        gate.holders += hold != NULL;
        if (get_number(hold, "uptime") < oldest) {
            oldest = get_number(hold, "uptime");
            text_line(gate.reason, sizeof gate.reason, get_text(hold, "reason"));
        }
        json_decref(hold);
    }
    for (char *special; (special = strpbrk(gate.reason, "\"\\$"));)
        *special = '_';
    return gate;
}
