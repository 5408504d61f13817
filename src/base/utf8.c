#include "base/utf8.h"

#include <stdbool.h>

/* 0 for a byte that starts no character. */
static int length_for(unsigned char lead) {
    return lead < 0x80   ? 1
           : lead < 0xc2 ? 0
           : lead < 0xe0 ? 2
           : lead < 0xf0 ? 3
           : lead < 0xf5 ? 4
                         : 0;
}

/* The second byte's range also rules out overlong forms, surrogates and code points past the last.
 */
static bool continues(const unsigned char *character, int index) {
    unsigned char lead = index == 1 ? character[0] : 0;
    int least = lead == 0xe0 ? 0xa0 : lead == 0xf0 ? 0x90 : 0x80;
    int most = lead == 0xed ? 0x9f : lead == 0xf4 ? 0x8f : 0xbf;
    return character[index] >= least && character[index] <= most;
}

void cpl_utf8_repair(char *text) {
    for (unsigned char *at = (unsigned char *)text; *at;) {
        int length = length_for(*at), found = 1;
        while (found < length && continues(at, found))
            found++;
        if (found == length)
            at += length;
        else
            *at = length && !at[found] ? '\0' : '?';
    }
}
