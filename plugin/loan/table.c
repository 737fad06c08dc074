#include "loan/table.h"

#include "store/fields.h"

static const struct field FIELDS[] = {
    FIELD(struct loan, cgroup, "cgroup"),
    FIELD(struct loan, inode, "inode"),
    FIELD(struct loan, own_bytes, "own_bytes"),
    FIELD(struct loan, level_bytes, "level_bytes"),
    FIELD(struct loan, max_bytes, "max_bytes"),
    FIELD(struct loan, high_bytes, "high_bytes"),
    FIELD(struct loan, former_max_bytes, "former_max_bytes"),
    FIELD(struct loan, lent_at, "lent_at"),
    FIELD(struct loan, frozen_at, "frozen_at"),
    FIELD(struct loan, stopped_at, "stopped_at"),
    FIELD(struct loan, end, "end"),
    {0},
};

static const struct loan UNLIMITED = {
    .own_bytes = INFINITY, .level_bytes = INFINITY, .max_bytes = INFINITY, .high_bytes = INFINITY};

bool loan_table_read(const json_t *table, loans *out) {
    JSON_EACH (entry, json_object_get(table, "loans")) {
        struct loan *loan = VEC_ADD(out, UNLIMITED);
        if (!loan)
            return false;
        get_fields(entry, FIELDS, loan);
    }
    return true;
}

json_t *loan_table_document(const loans *all, const char *boot_id, double unbacked_bytes) {
    struct builder out = builder_begin_for_boot(boot_id);
    put_number(&out, "unbacked_bytes", unbacked_bytes);
    put_list(&out, "loans");
    VEC_EACH (loan, all) {
        if (!(loan->max_bytes > loan->own_bytes || loan->found.max_bytes > loan->own_bytes) &&
            !loan->end)
            continue;
        struct builder entry = builder_begin();
        put_fields(&entry, FIELDS, loan);
        put_item(&out, "loans", builder_end(&entry));
    }
    return builder_end(&out);
}

double loan_table_withheld(const loans *all, const json_t *table) {
    double lent = 0;
    VEC_EACH (loan, all)
        lent += fmax(loan->level_bytes - loan->own_bytes, 0);
    double unbacked = get_number(table, "unbacked_bytes");
    return lent > 0 ? fmax(lent + (isnan(unbacked) ? 0 : unbacked), 0) : 0;
}

int loan_open(const struct loan *loan, const struct host *host) {
    int cgroup = cgroup_open(&host->cgroups, loan->cgroup);
    struct stat status;
    if (cgroup < 0 || (fstat(cgroup, &status) == 0 && status.st_ino == loan->inode))
        return cgroup;
    close(cgroup);
    return -ENOENT;
}

/* A limit that slotmem has not written is HTCondor's or an admin's, and so is the job's own. */
static void adopt_kernel_limits(struct loan *loan, int cgroup) {
    double max = loan->found.max_bytes;
    if (max != loan->max_bytes && max != loan->former_max_bytes && max != loan->level_bytes &&
        max != loan->own_bytes) {
        /* A memory.high of slotmem's is recognised by its distance from memory.max, so that it is
         * removed in the end even if the stored table has been lost. */
        double level = cgroup_high_level(max, loan->found.high_bytes);
        loan->own_bytes = loan->level_bytes = fmin(level, max);
        loan->high_bytes = isnan(level) ? loan->high_bytes : loan->found.high_bytes;
    }
    loan->level_bytes = fmin(loan->level_bytes, max);
    loan->max_bytes = loan->former_max_bytes = max;
    if (loan->frozen_at && !cgroup_is_frozen(cgroup))
        loan->frozen_at = 0;
}

static int read_loan(struct loan *loan, const struct host *host) {
    AUTO_CLOSE int cgroup = loan_open(loan, host);
    int error = cgroup < 0 ? cgroup : cgroup_read_limits(cgroup, host->cgroups.v1, &loan->found);
    if (!error)
        adopt_kernel_limits(loan, cgroup);
    /* A job owns its cgroup's directory, and may make it unreadable to the watchdog. The other
     * jobs must still be reviewed. */
    if (error == -EACCES)
        loan->found = (struct cgroup_limits){loan->max_bytes, loan->high_bytes, .held_bytes = 0};
    return error == -EACCES ? 0 : error;
}

static int add(loans *all, const struct host *host, const char *path) {
    AUTO_CLOSE int cgroup = cgroup_open(&host->cgroups, path);
    struct stat status;
    if (cgroup < 0 || fstat(cgroup, &status) < 0)
        return cgroup == -ENOENT || cgroup == -EACCES ? 0 : -EIO;
    struct loan loan = UNLIMITED;
    loan.inode = status.st_ino;
    if (VEC_FIND(known, all, known->inode == loan.inode) || !TEXT_COPY(loan.cgroup, path))
        return 0;
    return VEC_ADD(all, loan) ? 0 : -ENOMEM;
}

/* A job can fill its slot long before a sample sees it, so HTCondor's base cgroup is listed too.
 * A job's cgroup there is named after its slot, and so has an @ in its name. */
static int add_from_base(loans *all, const struct host *host, const char *base) {
    AUTO_CLOSE int cgroup = base[0] ? cgroup_open(&host->cgroups, base) : -ENOENT;
    AUTO_CLOSEDIR DIR *dir = cgroup < 0 ? NULL : file_open_dir(cgroup, ".");
    int error = dir || cgroup == -ENOENT ? 0 : -EIO;
    for (struct dirent *found; !error && dir && (found = readdir(dir));)
        if (found->d_type == DT_DIR && strchr(found->d_name, '@'))
            error = add(all, host, FORMAT("%s/%s", base, found->d_name));
    return error;
}

static int by_age(const void *a, const void *b) {
    return ORDER(((const struct loan *)a)->inode, ((const struct loan *)b)->inode);
}

bool loan_table_survey(loans *all, const struct host *host, const json_t *snapshot) {
    bool known = !add_from_base(all, host, get_text(snapshot, "jobs_cgroup"));
    JSON_EACH (slot, json_object_get(snapshot, "slots")) {
        const char *path = get_text(slot, "cgroup");
        if (path[0] && !VEC_FIND(loan, all, text_equal(loan->cgroup, path)))
            known &= !add(all, host, path);
    }
    VEC_EACH (loan, all) {
        int error = read_loan(loan, host);
        known &= !error || error == -ENOENT;
        /* An empty cgroup that has outlived its job cannot grow, so its limit is not counted. */
        if (error == -ENOENT ||
            (!error && isfinite(loan->own_bytes) && loan->found.max_bytes == loan->own_bytes &&
             cgroup_is_empty(&host->cgroups, loan->cgroup)))
            loan->inode = 0;
    }
    VEC_KEEP(loan, all, loan->inode);
    VEC_SORT(all, by_age);
    return known;
}
