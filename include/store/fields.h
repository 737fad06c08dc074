/* A table of a struct's members serves both to store the struct and to read it back. */
#pragma once

#include "store/json.h"

enum field_type { FIELD_REAL, FIELD_FLAG, FIELD_TEXT, FIELD_INT, FIELD_UNSIGNED, FIELD_UINT64 };

struct field {
    const char *key; /* NULL ends a table. */
    size_t offset, size;
    enum field_type type;
};

#define FIELD(record, member, key)                                                                   \
    {                                                                                                \
        key, offsetof(record, member), sizeof((record *)0)->member,                                \
            _Generic(((record *)0)->member, double: FIELD_REAL, bool: FIELD_FLAG, char *: FIELD_TEXT, \
                     int: FIELD_INT, unsigned: FIELD_UNSIGNED, uint64_t: FIELD_UINT64) \
    }

void put_fields(struct builder *builder, const struct field *table, const void *record);

/* A key that is missing or null leaves its member as it was. Text is copied as it is. */
void get_fields(const json_t *object, const struct field *table, void *record);
