/* Growable arrays. A zeroed one is empty. Pushing may move the items. */
#pragma once

#include <stddef.h>
#include <stdlib.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

#define VEC(type)                                                                                  \
    struct {                                                                                       \
        type *at;                                                                                  \
        size_t count, room;                                                                        \
    }

/* Appends a zeroed item and returns it, or NULL when memory has run out. */
#define VEC_PUSH(vec)                                                                              \
    ((__typeof__((vec)->at))vec_push(&(vec)->at, &(vec)->count, &(vec)->room, sizeof(*(vec)->at)))

/* Appends a copy of the item, and returns it in the same way. */
#define VEC_ADD(vec, ...)                                                                          \
    __extension__({                                                                                \
        __typeof__(*(vec)->at) item_ = (__VA_ARGS__), *place_ = VEC_PUSH(vec);                     \
        if (place_)                                                                                \
            *place_ = item_;                                                                       \
        place_;                                                                                    \
    })

#define VEC_EACH(item, vec)                                                                        \
    for (__typeof__(&*(vec)->at) item = (vec)->at; item && item < (vec)->at + (vec)->count; item++)

/* The first item for which the condition holds, or NULL. */
#define VEC_FIND(item, vec, condition)                                                             \
    __extension__({                                                                                \
        __typeof__(&*(vec)->at) found_ = NULL;                                                     \
        for (__typeof__(found_) item = (vec)->at;                                                  \
             !found_ && item && item < (vec)->at + (vec)->count; item++)                           \
            found_ = (condition) ? item : NULL;                                                    \
        found_;                                                                                    \
    })

/* Keeps, in order, the items for which the condition holds. */
#define VEC_KEEP(item, vec, condition)                                                             \
    do {                                                                                           \
        size_t kept_ = 0;                                                                          \
        VEC_EACH (item, vec)                                                                       \
            if ((condition) && item != (vec)->at + kept_++)                                        \
                (vec)->at[kept_ - 1] = *item;                                                      \
        (vec)->count = kept_;                                                                      \
    } while (0)

#define VEC_SORT(vec, compare)                                                                     \
    ((vec)->count > 1 ? qsort((vec)->at, (vec)->count, sizeof(*(vec)->at), compare) : (void)0)

#define VEC_FREE(vec) (free((vec)->at), (vec)->at = NULL, (vec)->count = (vec)->room = 0)

/* For comparison functions: -1, 0 or 1. */
#define ORDER(a, b) (((a) > (b)) - ((a) < (b)))

void *vec_push(void *items_address, size_t *count, size_t *room, size_t item_size);
