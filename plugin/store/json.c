#include "store/json.h"

#include "base/system.h"
#include "base/trust.h"

enum { CHECKSUM_DIGITS = 16 };
enum { DOCUMENT_LIMIT = 32 << 20, DUMP_FLAGS = JSON_COMPACT | JSON_REAL_PRECISION(13) };

static const char CHECKSUM_KEY[] = "\"checksum\":\"";

struct builder builder_begin(void) {
    return (struct builder){.object = json_object()};
}

struct builder builder_begin_document(void) {
    struct builder builder = builder_begin();
    put_number(&builder, "format", STORE_FORMAT);
    return builder;
}

struct builder builder_begin_for_boot(const char *boot_id) {
    struct builder builder = builder_begin_document();
    put_text(&builder, "boot_id", boot_id);
    return builder;
}

void put(struct builder *builder, const char *key, json_t *value) {
    builder->failed |= json_object_set_new_nocheck(builder->object, key, value) < 0;
}

void put_number(struct builder *builder, const char *key, double number) {
    if (!isfinite(number))
        put(builder, key, json_null());
    else if (fabs(number) < 9e18 && number == floor(number))
        put(builder, key, json_integer((json_int_t)number));
    else
        put(builder, key, json_real(number));
}

void put_text(struct builder *builder, const char *key, const char *text) {
    json_t *string = text[0] ? json_string(text) : json_null();
    if (!string) { /* A path need not be UTF-8, as JSON must be. */
        char plain[PATH_MAX];
        text_line(plain, sizeof plain, text);
        string = json_string(plain);
    }
    put(builder, key, string);
}

void put_flag(struct builder *builder, const char *key, bool flag) {
    put(builder, key, json_boolean(flag));
}

void put_identity(struct builder *builder, const struct identity *who) {
    put_text(builder, "slot", who->slot);
    put_text(builder, "name", who->name);
    put_text(builder, "job", who->job_id);
    put_text(builder, "global_job_id", who->global_job_id);
    put_text(builder, "owner", who->owner);
    put_text(builder, "user", who->user);
    put_number(builder, "starter_pid", who->starter ? (double)who->starter : NAN);
    put_number(builder, "starter_ticks", who->starter_ticks ? (double)who->starter_ticks : NAN);
}

void put_list(struct builder *builder, const char *key) {
    put(builder, key, json_array());
}

void put_item(struct builder *builder, const char *list, json_t *item) {
    builder->failed |= json_array_append_new(json_object_get(builder->object, list), item) < 0;
}

void put_checksum(struct builder *builder) {
    put_text(builder, "checksum",
             FORMAT("%*s", CHECKSUM_DIGITS, "")); /* document_save() fills it in. */
}

/* This is the hash of a document's text from the quote that ends the checksum. */
static struct formatted checksum_of(const char *text) {
    const char *key = strstr(text, CHECKSUM_KEY);
    const char *rest = key ? strchrnul(key + strlen(CHECKSUM_KEY), '"') : "";
    uint64_t sum = text_hash(rest, strlen(rest));
    return text_formatted("%0*llx", CHECKSUM_DIGITS, (unsigned long long)sum);
}

json_t *builder_end(struct builder *builder) {
    if (!builder->failed)
        return builder->object;
    json_decref(builder->object);
    return NULL;
}

double get_number(const json_t *object, const char *key) {
    const json_t *value = json_object_get(object, key);
    return json_is_number(value) ? json_number_value(value) : NAN;
}

uint64_t get_count(const json_t *object, const char *key) {
    json_int_t number = json_integer_value(json_object_get(object, key));
    return number > 0 ? (uint64_t)number : 0;
}

const char *get_text(const json_t *object, const char *key) {
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}

bool get_flag(const json_t *object, const char *key) {
    return json_is_true(json_object_get(object, key));
}

struct identity get_identity(const json_t *object) {
    struct identity who = {.starter = (pid_t)(get_count(object, "starter_pid") & INT32_MAX),
                           .starter_ticks = get_count(object, "starter_ticks")};
    GET_LABEL(who.slot, object, "slot");
    GET_LABEL(who.name, object, "name");
    GET_LABEL(who.job_id, object, "job");
    GET_LABEL(who.global_job_id, object, "global_job_id");
    GET_LABEL(who.owner, object, "owner");
    GET_LABEL(who.user, object, "user");
    return who;
}

char *document_text(json_t *document) {
    /* json_dumps() passes over a key that it had no memory to write, and only errno shows it. */
    errno = 0;
    char *text = json_dumps(document, DUMP_FLAGS);
    bool whole = errno != ENOMEM;
    json_decref(document);
    if (whole)
        return text;
    free(text);
    return NULL;
}

int document_save(const char *dir, const char *name, json_t *document, mode_t mode, bool *failing) {
    AUTO_FREE char *text = document_text(document);
    char *checksum = text ? strstr(text, CHECKSUM_KEY) : NULL;
    if (checksum)
        memcpy(checksum + strlen(CHECKSUM_KEY), checksum_of(text).text, CHECKSUM_DIGITS);
    int error = text ? file_replace_for_boot(dir, name, text, mode) : -ENOMEM;
    if (error)
        LOG_ONCE(failing, LOG_WARNING, "cannot write %s/%s, and will keep trying: %s", dir, name,
                 file_problem(error));
    else if (*failing)
        log_line(LOG_NOTICE, "%s/%s can be written again", dir, name);
    *failing = error;
    return error;
}

static void move_aside(const char *path, const char *why) {
    if (rename(path, FORMAT("%s.damaged", path)) == 0)
        log_line(LOG_WARNING, "%s is unusable (%s), and was set aside as %s.damaged", path, why,
                 path);
    else
        log_line(LOG_WARNING, "%s is unusable (%s), and cannot be set aside: %s", path, why,
                 strerror(errno));
}

/* With -EBADMSG, `why` says what is wrong with the file itself. */
static int read_document(const char *path, json_t **out, char why[PATH_MAX]) {
    AUTO_FREE char *text = NULL;
    ssize_t length = file_load(AT_FDCWD, path, DOCUMENT_LIMIT, &text);
    if (length < 0) {
        text_format(why, PATH_MAX, "%s", file_problem(length));
        return length == -EINVAL || length == -ELOOP || length == -EFBIG ? -EBADMSG : (int)length;
    }
    if (trust_path(path, why, PATH_MAX) < 0)
        return -EBADMSG;
    json_error_t error;
    errno = 0;
    json_auto_t *document = json_loadb(text, (size_t)length, 0, &error);
    if (errno == ENOMEM)
        return -ENOMEM;
    if (!document)
        text_line(why, PATH_MAX, error.text);
    else if (get_count(document, "format") != STORE_FORMAT)
        text_format(why, PATH_MAX, "its format is not %d", STORE_FORMAT);
    else if (json_object_get(document, "checksum") &&
             !text_equal(get_text(document, "checksum"), checksum_of(text).text))
        text_format(why, PATH_MAX, "it does not match its checksum");
    else
        *out = json_incref(document);
    return *out ? 0 : errno == ENOMEM ? -ENOMEM : -EBADMSG;
}

json_t *document_load(const char *dir, const char *name, bool set_aside) {
    char path[PATH_MAX];
    char why[PATH_MAX];
    json_t *document = NULL;
    TEXT_FORMAT(path, "%s/%s", dir, name);
    int error = read_document(path, &document, why);
    if (set_aside && error == -EBADMSG)
        move_aside(path, why);
    else if (set_aside && error && error != -ENOENT)
        log_line(LOG_WARNING, "cannot read %s, and starting without it: %s", path,
                 file_problem(error));
    return document;
}

json_t *document_load_for_boot(const char *dir, const char *name, const char *boot_id,
                               bool set_aside) {
    json_t *document = document_load(dir, name, set_aside);
    if (document && boot_id[0] && text_equal(get_text(document, "boot_id"), boot_id))
        return document;
    json_decref(document);
    return NULL;
}
