#include "loan/table.h"

#include "store/fields.h"

static const struct field FIELDS[] = {
    FIELD(struct loan_table, jobs_cgroup, "jobs_cgroup"),
    FIELD(struct loan_table, unbacked_bytes, "unbacked_bytes"),
    FIELD(struct loan_table, largest_unscored_bytes, "largest_unscored_bytes"),
    FIELD(struct loan_table, offer.backed_bytes, "backed_bytes"),
    FIELD(struct loan_table, offer.guaranteed_bytes, "guaranteed_up_to_bytes"),
    FIELD(struct loan_table, offer.opportunistic_bytes, "opportunistic_up_to_bytes"),
    FIELD(struct loan_table, offer.room_bytes, "guaranteed_room_bytes"),
    FIELD(struct loan_table, offer.large_bytes, "large_bytes"),
    {0},
};

/* A job's cgroup is named after its slot, as in "_var_lib_condor_execute_slot1_2@host". */
static void name_slot(struct loan *loan) {
    const char *slot = NULL;
    for (const char *at = loan->cgroup; (at = strstr(at, "_slot")) && strchr(at, '@'); at++)
        slot = at + 1;
    if (slot)
        TEXT_LABEL(loan->notes.slot, FORMAT("%.*s", (int)strcspn(slot, "@"), slot));
}

struct loan loan_begin(const char *cgroup, uint64_t inode) {
    struct loan loan = {.inode = inode, .found = {INFINITY, .high_bytes = INFINITY}};
    loan.own_bytes = loan.level_bytes = loan.high_bytes = INFINITY;
    loan.allocated_bytes = loan.started_at = loan.admitted_at = loan.sampled_bytes = NAN;
    loan.fits_since = loan.withdrawn_at = NAN;
    loan.score = HTCONDOR_SCORE;
    loan.notes = (struct loan_notes){.score = HTCONDOR_SCORE, .score_at = INFINITY, .watch = -1};
    TEXT_COPY(loan.cgroup, cgroup);
    name_slot(&loan);
    return loan;
}

int loan_open(const struct loan *loan, const struct host *host) {
    int cgroup = cgroup_open(&host->cgroups, loan->cgroup);
    struct stat status;
    if (cgroup < 0 || (fstat(cgroup, &status) == 0 && status.st_ino == loan->inode))
        return cgroup;
    close(cgroup);
    return -ENOENT;
}

/* Version 0.1 kept memory.max a margin above the level, and stored that apart. */
static struct loan loan_from(const json_t *entry) {
    struct loan loan = loan_begin(get_text(entry, "cgroup"), get_count(entry, "inode"));
    double own = get_number(entry, "own_bytes");
    double max = fmax(get_number(entry, "max_bytes"), get_number(entry, "former_max_bytes"));
    if (own > 0) {
        loan.own_bytes = own;
        loan.level_bytes = fmax(fmax(get_number(entry, "level_bytes"), max), own);
        loan.found.max_bytes = loan.notes.recorded_bytes = loan.level_bytes;
    }
    loan.gives_way = loan.notes.recorded_gives_way = get_flag(entry, "opportunistic");
    if (loan.gives_way || get_flag(entry, "guaranteed"))
        loan.backing = loan.gives_way ? BACKING_OPPORTUNISTIC : BACKING_GUARANTEED;
    loan.notes.recorded_backing = loan.backing;
    loan.notes.score = 0; /* Its processes may have any score. */
    return loan;
}

bool loan_table_load(const char *run_dir, const char *boot_id, struct loan_table *out) {
    json_auto_t *document = document_load_for_boot(run_dir, LOANS_FILE, boot_id, false);
    *out = (struct loan_table){
        .unbacked_bytes = NAN, .largest_unscored_bytes = NAN, .offer = NO_OVERCOMMIT_OFFER};
    get_fields(document, FIELDS, out);
    JSON_EACH (entry, json_object_get(document, "loans"))
        if (!VEC_ADD(&out->loans, loan_from(entry)))
            return false;
    return document;
}

json_t *loan_table_document(const struct loan_table *table, const char *boot_id) {
    struct builder out = builder_begin_for_boot(boot_id);
    put_fields(&out, FIELDS, table);
    put_list(&out, "loans");
    VEC_EACH (loan, &table->loans) {
        if (!loan_is_owed(loan) && loan->score == HTCONDOR_SCORE &&
            loan->notes.score == HTCONDOR_SCORE && isinf(loan->notes.score_at))
            continue;
        struct builder entry = builder_begin();
        put_text(&entry, "cgroup", loan->cgroup);
        put_number(&entry, "inode", (double)loan->inode);
        put_number(&entry, "own_bytes", loan->own_bytes);
        put_number(&entry, "level_bytes", fmax(loan->level_bytes, loan->found.max_bytes));
        if (loan->gives_way || loan->backing == BACKING_GUARANTEED)
            put_flag(&entry, loan->gives_way ? "opportunistic" : "guaranteed", true);
        put_item(&out, "loans", builder_end(&entry));
    }
    return builder_end(&out);
}

void loan_table_thaw(const char *run_dir, const struct host *host) {
    json_auto_t *document = document_load_for_boot(run_dir, LOANS_FILE, host->boot_id, false);
    JSON_EACH (entry, json_object_get(document, "loans")) {
        struct loan loan = loan_from(entry);
        AUTO_CLOSE int cgroup = get_number(entry, "frozen_at") > 0 ? loan_open(&loan, host) : -1;
        if (cgroup >= 0)
            cgroup_thaw(cgroup);
    }
}

double loan_table_own_limit(const char *run_dir, const char *boot_id, uint64_t inode) {
    struct loan_table table;
    loan_table_load(run_dir, boot_id, &table);
    const struct loan *loan = VEC_FIND(each, &table.loans, each->inode == inode);
    double bytes = loan && loan_is_out(loan) ? loan->own_bytes : NAN;
    VEC_FREE(&table.loans);
    return bytes;
}
