/* A hash table from byte strings to pointers. Start from {0}. It has no lock of its own. */
#ifndef CPL_BASE_TABLE_H
#define CPL_BASE_TABLE_H

#include <cupola/status.h>

typedef struct cpl_table {
    struct cpl_table_entry **buckets;
    size_t bucket_count, count;
} cpl_table;

/* Quick, and not for contents that must be told apart by their hash alone. */
uint64_t cpl_hash(const void *bytes, size_t length);

/* NULL when the key is absent. */
void *cpl_table_get(const cpl_table *table, const void *key, size_t length);
/* Copies the key. Replaces the value of a key that is present. */
cupola_status cpl_table_put(cpl_table *table, const void *key, size_t length, void *value);
/* Empties the table, passing each value to `release` unless that is NULL. */
void cpl_table_clear(cpl_table *table, void (*release)(void *value));

#endif
