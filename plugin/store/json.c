#include "store/json.h"

#include "base/file.h"
#include "base/log.h"
#include "base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <math.h>
#include <string.h>
#include <unistd.h>

enum { DOCUMENT_LIMIT = 32 << 20 };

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
    if (!string) { /* A path that is not UTF-8. */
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
    put_number(builder, "starter_pid", who->starter ? (double)who->starter : NAN);
    put_number(builder, "starter_ticks", who->starter_ticks ? (double)who->starter_ticks : NAN);
}

void put_list(struct builder *builder, const char *key) {
    put(builder, key, json_array());
}

void put_item(struct builder *builder, const char *list, json_t *item) {
    builder->failed |= json_array_append_new(json_object_get(builder->object, list), item) < 0;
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
    return who;
}

int document_save(const char *folder, const char *name, json_t *document, mode_t mode,
                  bool *failing) {
    AUTO_FREE char *text = json_dumps(document, JSON_COMPACT | JSON_REAL_PRECISION(13));
    json_decref(document);
    int error = text ? file_replace(folder, name, text, mode) : -ENOMEM;
    if (error)
        LOG_ONCE(failing, LOG_WARNING, "cannot write %s/%s, and will keep trying: %s", folder, name,
                 error == -EPERM ? "others can write that folder" : strerror(-error));
    else if (*failing)
        log_line(LOG_NOTICE, "%s/%s can be written again", folder, name);
    *failing = error;
    return error;
}

static void move_aside(const char *path, const char *why) {
    char aside[PATH_MAX];
    TEXT_FORMAT(aside, "%s.damaged", path);
    if (rename(path, aside) == 0)
        log_line(LOG_WARNING, "%s is unusable (%s), and was set aside as %s", path, why, aside);
    else
        log_line(LOG_WARNING, "%s is unusable (%s), and cannot be set aside: %s", path, why,
                 strerror(errno));
}

json_t *document_load(const char *folder, const char *name, bool set_aside) {
    char path[PATH_MAX];
    char why[PATH_MAX];
    TEXT_FORMAT(path, "%s/%s", folder, name);
    AUTO_FREE char *text = NULL;
    ssize_t length = file_load(AT_FDCWD, path, DOCUMENT_LIMIT, &text);
    if (length < 0 && length != -EINVAL && length != -ELOOP && length != -EFBIG)
        return NULL;
    json_error_t error;
    json_t *document = NULL;
    if (length < 0)
        TEXT_COPY(why, length == -EFBIG ? "larger than 32 MiB" : "not a regular file");
    else if (file_check_trusted(path, why, sizeof why) < 0)
        document = NULL;
    else if (!(document = json_loadb(text, (size_t)length, 0, &error)))
        text_line(why, sizeof why, error.text);
    else if (get_count(document, "format") == STORE_FORMAT)
        return document;
    else
        TEXT_FORMAT(why, "its format is not %d", STORE_FORMAT);
    json_decref(document);
    if (set_aside)
        move_aside(path, why);
    return NULL;
}

json_t *document_load_for_boot(const char *folder, const char *name, const char *boot_id,
                               bool set_aside) {
    json_t *document = document_load(folder, name, set_aside);
    if (document && boot_id[0] && text_equal(get_text(document, "boot_id"), boot_id))
        return document;
    json_decref(document);
    return NULL;
}
