#include "base/table.h"

#include "base/memory.h"

#include <string.h>

typedef struct cpl_table_entry {
    struct cpl_table_entry *next;
    void *value;
    uint64_t hash;
    size_t length;
    char key[];
} entry;

static uint64_t mix(uint64_t state, uint64_t word) {
    __uint128_t product = (__uint128_t)(state ^ word) * 0x9E3779B97F4A7C15U;
    return (uint64_t)product ^ (uint64_t)(product >> 64);
}

uint64_t cpl_hash(const void *bytes, size_t length) {
    const unsigned char *at = bytes;
    uint64_t state = mix(1, length), word;
    for (; length >= sizeof word; length -= sizeof word, at += sizeof word) {
        memcpy(&word, at, sizeof word);
        state = mix(state, word);
    }
    for (word = 0; length > 0; length--)
        word = word << 8 | *at++;
    return mix(state, word);
}

static entry *find(const cpl_table *table, uint64_t hash, const void *key, size_t length) {
    entry *found = table->buckets ? table->buckets[hash & (table->bucket_count - 1)] : NULL;
    while (found &&
           (found->hash != hash || found->length != length || memcmp(found->key, key, length) != 0))
        found = found->next;
    return found;
}

static void link_entry(entry **buckets, size_t bucket_count, entry *added) {
    entry **bucket = &buckets[added->hash & (bucket_count - 1)];
    added->next = *bucket;
    *bucket = added;
}

static cupola_status grow(cpl_table *table) {
    size_t bucket_count = table->bucket_count ? 2 * table->bucket_count : 16;
    entry **buckets = (entry **)cpl_calloc(bucket_count, sizeof(entry *));
    if (!buckets)
        return CUPOLA_ERROR_OUT_OF_MEMORY;
    for (size_t i = 0; i < table->bucket_count; i++)
        for (entry *moved = table->buckets[i], *next; moved; moved = next) {
            next = moved->next;
            link_entry(buckets, bucket_count, moved);
        }
    free((void *)table->buckets);
    table->buckets = buckets;
    table->bucket_count = bucket_count;
    return CUPOLA_OK;
}

void *cpl_table_get(const cpl_table *table, const void *key, size_t length) {
    entry *found = find(table, cpl_hash(key, length), key, length);
    return found ? found->value : NULL;
}

cupola_status cpl_table_put(cpl_table *table, const void *key, size_t length, void *value) {
    uint64_t hash = cpl_hash(key, length);
    entry *found = find(table, hash, key, length);
    if (!found) {
        if (table->count >= table->bucket_count && grow(table) != CUPOLA_OK)
            return CUPOLA_ERROR_OUT_OF_MEMORY;
        found = cpl_malloc(sizeof *found + length);
        if (!found)
            return CUPOLA_ERROR_OUT_OF_MEMORY;
        found->hash = hash;
        found->length = length;
        memcpy(found->key, key, length);
        link_entry(table->buckets, table->bucket_count, found);
        table->count++;
    }
    found->value = value;
    return CUPOLA_OK;
}

void cpl_table_clear(cpl_table *table, void (*release)(void *value)) {
    for (size_t i = 0; i < table->bucket_count; i++)
        for (entry *gone = table->buckets[i], *next; gone; gone = next) {
            next = gone->next;
            if (release)
                release(gone->value);
            free(gone);
        }
    free((void *)table->buckets);
    *table = (cpl_table){0};
}
