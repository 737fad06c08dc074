/* JSON documents and journals on disk. Unknown is null. Readers take missing keys as unknown. */
#pragma once

#include "account/subject.h"

#include <jansson.h>

#define RUN_DIR "/run/slotmem"
#define STATE_DIR "/var/lib/slotmem"

enum { STORE_FORMAT = 1 };

/* Builds an object, and remembers whether any part failed, so that no half is ever stored. */
struct builder {
    json_t *object;
    bool failed;
};

struct builder builder_begin(void);
struct builder builder_begin_document(void);                       /* With "format". */
void put(struct builder *builder, const char *key, json_t *value); /* Takes over the value. */
void put_number(struct builder *builder, const char *key, double number);
void put_text(struct builder *builder, const char *key, const char *text);
void put_flag(struct builder *builder, const char *key, bool flag);
void put_identity(struct builder *builder, const struct identity *who);
void put_list(struct builder *builder, const char *key);
void put_item(struct builder *builder, const char *list, json_t *item);
/* It covers all that is put after it. A document that does not match it counts as damaged. */
void put_checksum(struct builder *builder);

json_t *builder_end(struct builder *builder); /* NULL if it failed. */

double get_number(const json_t *object, const char *key);
uint64_t get_count(const json_t *object, const char *key); /* 0 if it is not one. */
const char *get_text(const json_t *object, const char *key);
bool get_flag(const json_t *object, const char *key);
struct identity get_identity(const json_t *object);

#define GET_LABEL(array, object, key) text_label(array, sizeof(array), get_text(object, key))

#define JSON_EACH(item, list)                                                                      \
    for (json_t * item, *const list_##item = (list), *once_##item = list_##item; once_##item;      \
         once_##item = NULL)                                                                       \
        for (size_t i_##item = 0; (item = json_array_get(list_##item, i_##item)); i_##item++)

/* One line, for the caller to free, or NULL. Releases the document. */
char *document_text(json_t *document);

/* Replaces the file atomically, and releases the document. Logs a failure once, with *failing. */
int document_save(const char *dir, const char *name, json_t *document, mode_t mode, bool *failing);

/* NULL if there is none to use. With `set_aside`, a damaged file is renamed, with a warning. */
json_t *document_load(const char *dir, const char *name, bool set_aside);

/* A document that holds only until the node reboots. */
struct builder builder_begin_for_boot(const char *boot_id);
json_t *document_load_for_boot(const char *dir, const char *name, const char *boot_id,
                               bool set_aside);
