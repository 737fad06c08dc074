#include "base/vec.h"

#include <string.h>

void *vec_push(void *items_address, size_t *count, size_t *room, size_t item_size) {
    char *items;
    memcpy(&items, items_address, sizeof items);
    if (*count == *room) {
        size_t larger = *room + *room / 4 + 4;
        items = reallocarray(items, larger, item_size);
        if (!items)
            return NULL;
        memcpy(items_address, &items, sizeof items);
        *room = larger;
    }
    return memset(items + (*count)++ * item_size, 0, item_size);
}
