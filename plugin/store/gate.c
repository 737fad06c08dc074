#include "store/gate.h"

#include "linux/node.h"
#include "store/json.h"

#define PREFIX "gate."

static struct formatted file_of(const char *closer) {
    char label[128];
    TEXT_LABEL(label, closer);
    return text_formatted(PREFIX "%s.json", label);
}

int gate_close(const char *dir, const char *closer, const char *reason) {
    struct builder out = builder_begin_for_boot(node_boot_id("").text);
    put_number(&out, "uptime", clock_uptime());
    put_text(&out, "reason", reason);
    bool failing = false;
    return document_save(dir, file_of(closer).text, builder_end(&out), 0644, &failing);
}

static bool is_file_of(const char *name, const char *const *closers, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (text_equal(name, file_of(closers[i]).text))
            return true;
    return false;
}

static bool is_by_hand(const char *name) {
    return text_equal(name, file_of(GATE_BY_HAND).text);
}

static int remove_closes(const char *dir, bool also_by_hand, const char *const *kept,
                         size_t count) {
    AUTO_CLOSEDIR DIR *listing = opendir(dir);
    if (!listing)
        return errno == ENOENT ? 0 : -errno;
    int removed = 0;
    for (const struct dirent *entry; (entry = readdir(listing));) {
        if (!text_after(entry->d_name, PREFIX) || is_file_of(entry->d_name, kept, count) ||
            (!also_by_hand && is_by_hand(entry->d_name)))
            continue;
        if (unlinkat(dirfd(listing), entry->d_name, 0) == 0)
            removed++;
        else if (errno != ENOENT)
            return -errno;
    }
    return removed;
}

int gate_reopen(const char *dir, const char *closer) {
    if (!closer)
        return remove_closes(dir, true, NULL, 0);
    if (unlink(FORMAT("%s/%s", dir, file_of(closer).text)) == 0)
        return 1;
    return errno == ENOENT ? 0 : -errno;
}

int gate_reopen_except(const char *dir, const char *const *actions, size_t count) {
    return remove_closes(dir, false, actions, count);
}

struct gate gate_read(const char *dir) {
    struct gate gate = {0};
    double oldest = INFINITY;
    AUTO_CLOSEDIR DIR *listing = opendir(dir);
    for (const struct dirent *entry; listing && (entry = readdir(listing));) {
        if (!text_after(entry->d_name, PREFIX))
            continue;
        json_t *document = document_load_for_boot(dir, entry->d_name, node_boot_id("").text, false);
        gate.closers += document != NULL;
        bool by_hand = document && is_by_hand(entry->d_name);
        gate.by_hand |= by_hand;
        if (by_hand || get_number(document, "uptime") < oldest) {
            oldest = by_hand ? -INFINITY : get_number(document, "uptime");
            text_line(gate.reason, sizeof gate.reason, get_text(document, "reason"));
        }
        json_decref(document);
    }
    for (char *special; (special = strpbrk(gate.reason, "\"\\$"));)
        *special = '_';
    return gate;
}
