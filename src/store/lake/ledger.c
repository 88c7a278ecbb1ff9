#include "store/lake/ledger.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "store/lake/home.h"

/* Makes the folders in `path` that end at or after `from`, so that they survive a power cut. */
static smew_status make_folders(char *path, size_t from, mode_t mode, smew_error *err) {
    smew_status rc = SMEW_OK;
    for (char *slash = strchr(path + from, '/'); slash && !rc; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        if (mkdir(path, mode) ? errno != EEXIST : file_sync_name(path))
            rc = err_errno(err, "could not make the folder \"%s\"", path);
        *slash = '/';
    }
    return rc;
}

/* Whoever may not read the database may not read its lake. */
static mode_t root_mode(const char *root) {
    char *database = strndup(root, strlen(root) - strlen(HOME_SUFFIX));
    struct stat info;
    mode_t mode = database && stat(database, &info) == 0 ? info.st_mode & 0666 : 0600;
    free(database);
    return mode | (mode & 0444) >> 2;
}

static void count_open_ledger(lake_desk *desk, bool is_opening) {
    pthread_mutex_lock(&desk->lock);
    desk->open_ledgers += is_opening ? 1 : -1;
    pthread_mutex_unlock(&desk->lock);
    desk->has_ledgers = true;
}

static smew_status open_ledger(lake_ledger *j, smew_error *err) {
    char *path;
    if (asprintf(&path, "%s/" LEDGER_PREFIX "%016" PRIx64, j->root, file_random_tag()) < 0)
        return err_no_memory(err);
    count_open_ledger(j->desk, true);
    smew_status rc = make_folders(path, strlen(j->root), root_mode(j->root), err);
    if (!rc && (j->fd = open(path, O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, 0666)) < 0)
        rc = err_errno(err, "could not create \"%s\"", path);
    j->is_open = !rc;
    if (rc) count_open_ledger(j->desk, false);
    free(path);
    return rc;
}

smew_status ledger_add(lake_ledger *j, str path, smew_error *err) {
    smew_status rc = j->is_open ? SMEW_OK : open_ledger(j, err);
    if (!rc && dprintf(j->fd, "%.*s\n", STR_ARG(path)) < 0)
        rc = err_errno(err, "could not write a ledger in \"%s\"", j->root);
    return rc;
}

smew_status ledger_sync(const lake_ledger *j, smew_error *err) {
    return j->is_open && fsync(j->fd) ? err_errno(err, "could not write a ledger in \"%s\"", j->root)
                                      : SMEW_OK;
}

void ledger_close(lake_ledger *j) {
    if (!j->is_open) return;
    close(j->fd);
    j->is_open = false;
    count_open_ledger(j->desk, false);
}

smew_status ledger_open_file(lake_ledger *j, str path, lake_file *out, smew_error *err) {
    *out = (lake_file){.file = UNNAMED_FILE_NONE};
    if (asprintf(&out->full_path, "%s/%.*s", j->root, STR_ARG(path)) < 0) {
        out->full_path = NULL;
        return err_no_memory(err);
    }
    smew_status rc = ledger_add(j, path, err);
    if (!rc) rc = make_folders(out->full_path, strlen(j->root) + 1, 0777, err);
    return rc ? rc : file_open_unnamed(out->full_path, &out->file, err);
}

void ledger_close_file(lake_file *f) {
    if (f->full_path) file_close(&f->file);
    free(f->full_path);
    f->full_path = NULL;
}
