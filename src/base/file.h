/* file.h: files that have no name until they are complete, so that a crash leaves nothing behind. */
#pragma once
#include <stdbool.h>
#include <stddef.h>
#include <sys/stat.h>

#include "base/error.h"

typedef struct {
    int fd;
    char *temporary_path; /* only on a file system that has no unnamed files */
} unnamed_file;

#define UNNAMED_FILE_NONE ((unnamed_file){.fd = -1})

static inline bool file_is_same(const struct stat *a, const struct stat *b) {
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

/* The folder that holds a path. The caller frees it; NULL if out of memory. */
char *file_folder_of(const char *path);

/* A file in `folder` that only its descriptor reaches, and only its owner. */
SMEW_CHECKED smew_status file_open_scratch(const char *folder, int *fd, smew_error *err);

/* A file that file_publish will put at `path`. */
SMEW_CHECKED smew_status file_open_unnamed(const char *path, unnamed_file *out, smew_error *err);

/* The same, for its owner alone, whatever it replaces. */
SMEW_CHECKED smew_status file_open_private(const char *path, unnamed_file *out, smew_error *err);

/* Syncs the file and gives it its name, replacing any file of that name at one stroke. */
SMEW_CHECKED smew_status file_publish(unnamed_file *file, const char *path, smew_error *err);
void file_close(unnamed_file *file);

/* For a name that no other file has. */
uint64_t file_random_tag(void);

/* These return 0, or -1 with errno set. The first makes a new name survive a power cut. */
int file_sync_name(const char *path);
int file_write_all(int fd, const void *bytes, size_t len);
