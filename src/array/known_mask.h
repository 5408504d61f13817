/* The places of the true elements of the mask that was used last. Programs index several arrays by
 * one mask, as in `z[m] = z[m] ** 2 + c[m]`, and finding the places means waiting for the device.
 */
#ifndef CPL_ARRAY_KNOWN_MASK_H
#define CPL_ARRAY_KNOWN_MASK_H

#include "array/array.h"

/* Keeps `places`, unless they are large, until the mask goes or another is noted. */
void cpl_mask_note(const cupola_array *mask, const cupola_array *places);
/* A new reference to them, or NULL if the mask may have changed or they are another stream's. */
cupola_array *cpl_mask_recall(const cupola_array *mask, const cupola_stream *stream);
/* For a mask that `was_noted` and is going. */
void cpl_mask_forget(const cupola_array *mask);

#endif
