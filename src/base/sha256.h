/* SHA-256 (FIPS 180-4), for contents that are told apart by their hash alone. */
#ifndef CPL_BASE_SHA256_H
#define CPL_BASE_SHA256_H

#include <stddef.h>
#include <stdint.h>

typedef struct cpl_sha256 {
    uint32_t state[8];
    uint64_t length;
    unsigned char block[64];
} cpl_sha256;

typedef struct cpl_digest {
    char hex[65];
} cpl_digest;

cpl_sha256 cpl_sha256_start(void);
void cpl_sha256_add(cpl_sha256 *hash, const void *bytes, size_t length);
/* Adds the terminator too, so that neighbouring strings cannot run together. */
void cpl_sha256_add_string(cpl_sha256 *hash, const char *string);
cpl_digest cpl_sha256_finish(cpl_sha256 hash);

#endif
