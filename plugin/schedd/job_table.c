#include "schedd/job_table.h"

#include <search.h>

/* A cell has an attribute in its lowest bits, then a flag, and then either a whole number or the
 * address of a shared text. That keeps a job to about 250 bytes, even with a cluster to itself. */
enum { ATTRIBUTE_MASK = 0x7f, IS_NUMBER = 0x80, VALUE_SHIFT = 8, MAX_DIGITS = CLUE_DIGITS };
_Static_assert((int)JOB_ATTRIBUTE_COUNT <= (int)ATTRIBUTE_MASK, "a cell must name any attribute");

struct shared_text {
    uint32_t users;
    char text[];
};

static struct shared_text *holder_of(const char *text) {
    return (struct shared_text *)(text - offsetof(struct shared_text, text));
}

static const char *text_of(uint64_t cell) {
    return cell & IS_NUMBER ? NULL : (const char *)(uintptr_t)(cell >> VALUE_SHIFT);
}

static int compare_texts(const void *a, const void *b) {
    return strcmp(a, b);
}

/* Returns 0 if memory has run out. */
static uint64_t make_cell(struct job_table *table, enum job_attribute attribute,
                          const char *value) {
    uint64_t number;
    const char *end = value;
    if (text_digits(&end, &number) && !*end && end - value <= MAX_DIGITS)
        return number << VALUE_SHIFT | IS_NUMBER | attribute;
    const char **found = tfind(value, &table->texts, compare_texts);
    if (!found) {
        size_t size = strlen(value) + 1;
        struct shared_text *added = calloc(1, sizeof *added + size);
        found =
            added ? tsearch(memcpy(added->text, value, size), &table->texts, compare_texts) : NULL;
        if (!found) {
            free(added);
            return 0;
        }
    }
    holder_of(*found)->users++;
    return (uint64_t)(uintptr_t)*found << VALUE_SHIFT | attribute;
}

static void drop_cell(struct job_table *table, uint64_t cell) {
    const char *text = text_of(cell);
    if (text && !--holder_of(text)->users) {
        tdelete(text, &table->texts, compare_texts);
        free(holder_of(text));
    }
}

struct queued *job_table_find(const struct job_table *table, struct job_id id) {
    struct queued **found = tfind(&id, &table->records, job_id_compare);
    return found ? *found : NULL;
}

static const struct queued *cluster_of(const struct job_table *table, const struct queued *job) {
    return job_table_find(table, (struct job_id){job->id.cluster, -1});
}

static void list_as_changed(struct job_table *table, struct queued *record) {
    if (!record->changed && !VEC_ADD(&table->changed, record->id))
        table->all_changed = true;
    record->changed = true;
}

static void note_change(struct job_table *table, struct queued *record) {
    /* A new cluster's jobs are new too, so they are listed by themselves. */
    table->clusters_changed |= record->id.proc < 0 && !record->changed;
    record->revision = ++table->revision;
    list_as_changed(table, record);
}

void job_table_revisit(struct job_table *table, struct job_id id) {
    struct queued *job = job_table_find(table, id);
    if (job)
        list_as_changed(table, job);
}

void job_table_add(struct job_table *table, struct job_id id) {
    if (job_table_find(table, id))
        return;
    struct queued *record = calloc(1, sizeof *record);
    if (record)
        *record = (struct queued){id, .revision = ++table->revision};
    if (!record || !tsearch(record, &table->records, job_id_compare)) {
        free(record);
        table->out_of_memory = true;
        return;
    }
    table->jobs += id.proc >= 0;
    list_as_changed(table, record);
}

void job_table_remove(struct job_table *table, struct job_id id) {
    struct queued *record = job_table_find(table, id);
    if (!record)
        return;
    if (id.proc >= 0 && table->on_leaving) {
        struct job_ad job;
        job_table_read(table, record, &job);
        table->on_leaving(&job);
    }
    table->jobs -= id.proc >= 0;
    tdelete(&id, &table->records, job_id_compare);
    for (size_t i = 0; i < record->count; i++)
        drop_cell(table, record->cells[i]);
    free(record);
}

/* The record's count if it has no such cell. */
static size_t place_of(const struct queued *record, enum job_attribute attribute) {
    size_t place = 0;
    while (place < record->count && (record->cells[place] & ATTRIBUTE_MASK) != attribute)
        place++;
    return place;
}

void job_table_set(struct job_table *table, struct job_id id, enum job_attribute attribute,
                   const char *value) {
    /* The key has the ids, and every job here is of one schedd. */
    if (attribute == ClusterId || attribute == ProcId || attribute == GlobalJobId)
        return;
    struct queued **node = tfind(&id, &table->records, job_id_compare);
    if (!node)
        return;
    struct queued *record = *node;
    /* As in the schedd, deleting a job's attribute also hides its cluster's. */
    const struct queued *cluster = value || id.proc < 0 ? NULL : cluster_of(table, record);
    if (cluster && place_of(cluster, attribute) < cluster->count)
        value = "undefined";
    size_t place = place_of(record, attribute);
    uint64_t old = place < record->count ? record->cells[place] : 0;
    char room[CLUE_DIGITS + 1];
    value = clue_shorten(attribute, value, room);
    if (value && strlen(value) > MAX_VALUE_LENGTH)
        value = "error";
    uint64_t cell = value ? make_cell(table, attribute, value) : 0;
    if (cell && !old)
        record = realloc(record, sizeof *record + (place + 1) * sizeof cell);
    if (!record || (value && !cell)) {
        table->out_of_memory = true;
        return;
    }
    *node = record;
    record->count += cell && !old;
    if (cell)
        record->cells[place] = cell;
    else if (old)
        record->cells[place] = record->cells[--record->count];
    if (old)
        drop_cell(table, old);
    if (cell != old)
        note_change(table, record);
}

/* A job's own cells over those of its cluster. 0 stands for none. */
struct view {
    struct job_id id;
    uint64_t cells[JOB_ATTRIBUTE_COUNT];
};

static struct view view_of(const struct job_table *table, const struct queued *job) {
    struct view view = {job->id, {0}};
    const struct queued *layers[] = {cluster_of(table, job), job};
    for (size_t layer = 0; layer < COUNT_OF(layers); layer++)
        for (size_t i = 0; layers[layer] && i < layers[layer]->count; i++)
            view.cells[layers[layer]->cells[i] & ATTRIBUTE_MASK] = layers[layer]->cells[i];
    return view;
}

static struct ad_value value_in(enum job_attribute attribute, char room[AD_TEXT_SIZE],
                                const void *context) {
    const struct view *view = context;
    uint64_t cell = view->cells[attribute];
    if (attribute == ClusterId || attribute == ProcId)
        return (struct ad_value){AD_NUMBER, attribute == ProcId ? view->id.proc : view->id.cluster,
                                 ""};
    if (cell & IS_NUMBER)
        return (struct ad_value){AD_NUMBER, (double)(cell >> VALUE_SHIFT), ""};
    return cell ? ad_value_parse(text_of(cell), room) : (struct ad_value){AD_UNDEFINED, NAN, ""};
}

void job_table_read(const struct job_table *table, const struct queued *job, struct job_ad *out) {
    struct view view = view_of(table, job);
    job_ad_decode(value_in, &view, out);
}

const char *job_table_text(const struct job_table *table, const struct queued *job,
                           enum job_attribute attribute) {
    const char *text = text_of(view_of(table, job).cells[attribute]);
    return text && strcasecmp(text, "undefined") != 0 ? text : NULL;
}

double job_table_cluster_request_mib(const struct job_table *table, const struct queued *job) {
    const struct queued *cluster = cluster_of(table, job);
    uint64_t cell = cluster ? view_of(table, cluster).cells[RequestMemory] : 0;
    return cell & IS_NUMBER ? (double)(cell >> VALUE_SHIFT) : NAN;
}

static bool cell_holds(uint64_t cell, const char *value) {
    if (!cell || !value)
        return !cell && !value;
    return cell & IS_NUMBER ? ads_number(value) == (double)(cell >> VALUE_SHIFT)
                            : text_equal(text_of(cell), value);
}

void job_table_match(struct job_table *table, struct job_id id, const struct whole_ad *ad) {
    job_table_add(table, id);
    const struct queued *job = job_table_find(table, id);
    if (!job)
        return;
    struct view view = view_of(table, job);
    for (enum job_attribute attribute = 0; attribute < JOB_ATTRIBUTE_COUNT; attribute++) {
        char room[CLUE_DIGITS + 1];
        const char *value =
            clue_shorten(attribute, whole_ad_get(ad, job_attribute_name(attribute)), room);
        if (!cell_holds(view.cells[attribute], value))
            job_table_set(table, id, attribute, value ? value : "undefined");
    }
}

static void free_text(void *text) {
    free(holder_of(text));
}

void job_table_clear(struct job_table *table) {
    tdestroy(table->records, free);
    tdestroy(table->texts, free_text);
    VEC_FREE(&table->changed);
    *table = (struct job_table){.revision = table->revision, .on_leaving = table->on_leaving};
}

struct walk {
    queued_visitor *visit;
    void *context;
    const struct job_table *changes_of; /* If it is set, only its changed jobs are visited. */
    int32_t changed_cluster;
};

/* A cluster's ad comes just before its jobs. */
static void visit_node(const void *node, VISIT order, void *context) {
    struct walk *walk = context;
    struct queued *record = *(struct queued *const *)node;
    if (order != postorder && order != leaf)
        return;
    if (record->id.proc < 0)
        walk->changed_cluster = record->changed ? record->id.cluster : 0;
    else if (!walk->changes_of || walk->changes_of->all_changed || record->changed ||
             record->id.cluster == walk->changed_cluster)
        walk->visit(record, walk->context);
    record->changed &= !walk->changes_of;
}

void job_table_walk(const struct job_table *table, queued_visitor *visit, void *context) {
    twalk_r(table->records, visit_node, &(struct walk){visit, context, NULL, 0});
}

void job_table_take_changes(struct job_table *table, queued_visitor *visit, void *context) {
    if (table->all_changed || table->clusters_changed) {
        twalk_r(table->records, visit_node, &(struct walk){visit, context, table, 0});
        table->changed.count = 0;
    }
    VEC_EACH (id, &table->changed) {
        struct queued *record = job_table_find(table, *id);
        if (record && record->changed && id->proc >= 0)
            visit(record, context);
        if (record)
            record->changed = false;
    }
    VEC_FREE(&table->changed);
    table->all_changed = table->clusters_changed = false;
}
