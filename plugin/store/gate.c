#include "store/gate.h"

#include "linux/node.h"
#include "store/json.h"

#define PREFIX "gate."

static struct formatted file_of(const char *holder) {
    char label[128];
    TEXT_LABEL(label, holder);
    return text_formatted(PREFIX "%s.json", label);
}

int gate_close(const char *dir, const char *holder, const char *reason) {
    struct builder out = builder_begin_for_boot(node_boot_id("").text);
    put_number(&out, "uptime", clock_uptime());
    put_text(&out, "reason", reason);
    bool failing = false;
    return document_save(dir, file_of(holder).text, builder_end(&out), 0644, &failing);
}

int gate_reopen(const char *dir, const char *holder) {
    AUTO_CLOSEDIR DIR *listing = opendir(dir);
    if (!listing)
        return errno == ENOENT ? 0 : -errno;
    int removed = 0;
    for (const struct dirent *entry; (entry = readdir(listing));) {
        if (!text_after(entry->d_name, PREFIX) ||
            (holder && !text_equal(entry->d_name, file_of(holder).text)))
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
        json_t *hold = document_load_for_boot(dir, entry->d_name, node_boot_id("").text, false);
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
