#include "store/fields.h"

void put_fields(struct builder *builder, const struct field *table, const void *record) {
    for (const struct field *field = table; field->key; field++) {
        const void *member = (const char *)record + field->offset;
        if (field->type == FIELD_REAL)
            put_number(builder, field->key, *(const double *)member);
        else if (field->type == FIELD_FLAG)
            put_flag(builder, field->key, *(const bool *)member);
        else if (field->type == FIELD_TEXT)
            put_text(builder, field->key, member);
        else if (field->type == FIELD_UINT64)
            put_number(builder, field->key, (double)*(const uint64_t *)member);
        else
            put_number(builder, field->key, *(const unsigned *)member);
    }
}

void get_fields(const json_t *object, const struct field *table, void *record) {
    for (const struct field *field = table; field->key; field++) {
        void *member = (char *)record + field->offset;
        const json_t *value = json_object_get(object, field->key);
        uint64_t count = get_count(object, field->key);
        if (!value || json_is_null(value) || (field->type == FIELD_REAL && !json_is_number(value)))
            continue;
        if (field->type == FIELD_REAL)
            *(double *)member = get_number(object, field->key);
        else if (field->type == FIELD_FLAG)
            *(bool *)member = json_is_true(value);
        else if (field->type == FIELD_TEXT)
            text_format(member, field->size, "%s", get_text(object, field->key));
        else if (field->type == FIELD_UINT64)
            *(uint64_t *)member = count;
        else
            *(unsigned *)member = (unsigned)(field->type == FIELD_INT ? count & INT32_MAX : count);
    }
}
