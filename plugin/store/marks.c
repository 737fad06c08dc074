#include "store/marks.h"

#include "linux/proc.h"

struct place {
    char dir[PATH_MAX], name[64];
};

static struct place place_of(struct marks marks, const char *kind, const struct identity *who) {
    struct place place;
    TEXT_FORMAT(place.dir, "%s/marks", marks.run_dir);
    TEXT_FORMAT(place.name, "%d-%llu.%s", who->starter, (unsigned long long)who->starter_ticks,
                kind);
    return place;
}

bool mark_set(struct marks marks, const char *kind, const struct identity *who,
              struct builder *content) {
    struct place place = place_of(marks, kind, who);
    bool failing = false;
    return document_save(place.dir, place.name, builder_end(content), 0644, &failing) == 0;
}

json_t *mark_load(struct marks marks, const char *kind, const struct identity *who) {
    struct place place = place_of(marks, kind, who);
    return document_load_for_boot(place.dir, place.name, marks.boot_id, false);
}

void mark_remove(struct marks marks, const char *kind, const struct identity *who) {
    struct place place = place_of(marks, kind, who);
    if (TEXT_APPEND(place.dir, "/%s", place.name))
        unlink(place.dir);
}

void marks_sweep(struct marks marks, int proc) {
    AUTO_CLOSEDIR DIR *dir = opendir(place_of(marks, "", &(struct identity){0}).dir);
    for (struct dirent *found; dir && (found = readdir(dir));) {
        const char *at = found->d_name;
        uint64_t starter;
        uint64_t ticks;
        if (text_digits(&at, &starter) && starter && starter <= INT_MAX && *at++ == '-' &&
            text_digits(&at, &ticks) && !proc_is_alive(proc, (pid_t)starter, ticks))
            unlinkat(dirfd(dir), found->d_name, 0);
    }
}
