/* Whole files and temporary folders. `folder` is a descriptor or AT_FDCWD, as for openat. */
#ifndef CPL_BASE_FILE_H
#define CPL_BASE_FILE_H

#include "base/arena.h"

#include <fcntl.h>

/* The terminated contents of a regular file of at most `limit` bytes, or NULL. Records no error. */
const char *cpl_file_read(cpl_arena *arena, int folder, const char *path, size_t limit,
                          size_t *size);
/* Makes a new file that only the user can read. False with errno set. */
bool cpl_file_write(int folder, const char *path, const void *bytes, size_t size);
bool cpl_file_exists(const char *path);
/* The size and time of change as text, which stands for the contents; "" if there is no file. */
const char *cpl_file_stamp(cpl_arena *arena, const char *path);
/* All before the last slash, or ".". */
const char *cpl_path_parent(cpl_arena *arena, const char *path);

/* Makes the folder with any missing parents, for the user alone. */
void cpl_folder_make(const char *path);
/* $TMPDIR or /tmp. */
const char *cpl_temporary_root(void);
cupola_status cpl_folder_make_temporary(cpl_arena *arena, const char **path);
void cpl_folder_remove(const char *path);

/* The variable's value, or NULL where it is unset or empty. */
const char *cpl_environment(const char *name);

#endif
