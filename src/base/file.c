#include "base/file.h"

#include <errno.h>
#include <ftw.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static bool read_all(int file, char *bytes, size_t size) {
    for (size_t done = 0; done < size;) {
        ssize_t count = read(file, bytes + done, size - done);
        if (count > 0)
            done += (size_t)count;
        else if (count == 0 || errno != EINTR)
            return false;
    }
    return true;
}

const char *cpl_file_read(cpl_arena *arena, int folder, const char *path, size_t limit,
                          size_t *size) {
    /* Without O_NONBLOCK, opening a FIFO would hang. */
    int file = openat(folder, path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (file < 0)
        return NULL;
    struct stat about;
    char *bytes = NULL;
    if (fstat(file, &about) == 0 && S_ISREG(about.st_mode) && (size_t)about.st_size <= limit) {
        *size = (size_t)about.st_size;
        bytes = cpl_arena_alloc(arena, *size + 1);
        if (bytes && !read_all(file, bytes, *size))
            bytes = NULL;
    }
    close(file);
    return bytes;
}

bool cpl_file_write(int folder, const char *path, const void *bytes, size_t size) {
    int file = openat(folder, path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (file < 0)
        return false;
    size_t done = 0;
    while (done < size) {
        ssize_t count = write(file, (const char *)bytes + done, size - done);
        if (count > 0)
            done += (size_t)count;
        else if (count == 0 || errno != EINTR)
            break;
    }
    return close(file) == 0 && done == size;
}

bool cpl_file_exists(const char *path) {
    struct stat about;
    return stat(path, &about) == 0 && S_ISREG(about.st_mode);
}

const char *cpl_file_stamp(cpl_arena *arena, const char *path) {
    struct stat about;
    if (stat(path, &about) != 0)
        return "";
    return cpl_arena_printf(arena, "%lld:%lld.%09ld", (long long)about.st_size,
                            (long long)about.st_mtim.tv_sec, about.st_mtim.tv_nsec);
}

const char *cpl_path_parent(cpl_arena *arena, const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? cpl_arena_copy(arena, path, (size_t)(slash - path)) : ".";
}

void cpl_folder_make(const char *path) {
    char partial[PATH_MAX];
    if (!*path || snprintf(partial, sizeof partial, "%s/", path) >= (int)sizeof partial)
        return;
    for (char *slash = partial; (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        mkdir(partial, 0700);
        *slash = '/';
    }
}

const char *cpl_temporary_root(void) {
    const char *root = cpl_environment("TMPDIR");
    return root ? root : "/tmp";
}

cupola_status cpl_folder_make_temporary(cpl_arena *arena, const char **path) {
    char made[PATH_MAX];
    snprintf(made, sizeof made, "%s/cupola-XXXXXX", cpl_temporary_root());
    if (!mkdtemp(made))
        return cpl_fail(CUPOLA_ERROR_IO, "cannot make a folder in %s: %m; set TMPDIR to another",
                        cpl_temporary_root());
    *path = cpl_arena_copy(arena, made, strlen(made));
    if (arena->failed)
        rmdir(made);
    return cpl_arena_status(arena);
}

static int remove_entry(const char *path, const struct stat *about, int type, struct FTW *place) {
    (void)about, (void)type, (void)place;
    remove(path);
    return 0;
}

void cpl_folder_remove(const char *path) {
    nftw(path, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

const char *cpl_environment(const char *name) {
    const char *value = getenv(name);
    return value && *value ? value : NULL;
}
