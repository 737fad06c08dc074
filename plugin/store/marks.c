#include "store/marks.h"

#include "linux/proc.h"

static struct formatted dir_of(struct marks marks) {
    return text_formatted("%s/" MARKS_DIR, marks.run_dir);
}

static struct formatted name_of(const char *kind, const struct identity *who) {
    return text_formatted("%d-%llu.%s", who->starter, (unsigned long long)who->starter_ticks, kind);
}

bool mark_set(struct marks marks, const char *kind, const struct identity *who,
              struct builder *content) {
    bool failing = false;
    return document_save(dir_of(marks).text, name_of(kind, who).text, builder_end(content), 0644,
                         &failing) == 0;
}

json_t *mark_load(struct marks marks, const char *kind, const struct identity *who) {
    return document_load_for_boot(dir_of(marks).text, name_of(kind, who).text, marks.boot_id,
                                  false);
}

void mark_remove(struct marks marks, const char *kind, const struct identity *who) {
    unlink(FORMAT("%s/%s", dir_of(marks).text, name_of(kind, who).text));
}

void marks_sweep(struct marks marks, int proc) {
    AUTO_CLOSEDIR DIR *dir = opendir(dir_of(marks).text);
    for (struct dirent *found; dir && (found = readdir(dir));) {
        const char *at = found->d_name;
        uint64_t starter;
        uint64_t ticks;
        if (text_digits(&at, &starter) && starter && starter <= INT_MAX && *at++ == '-' &&
            text_digits(&at, &ticks) && proc_has_ended(proc, (pid_t)starter, ticks))
            unlinkat(dirfd(dir), found->d_name, 0);
    }
}
