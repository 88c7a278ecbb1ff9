/* spare_files.c: keeps DuckLake from deleting files that its catalog names.
 *
 * After any failed commit, DuckLake deletes the files that it wrote in that transaction. But a commit whose
 * reply was lost has happened, and its table is then unreadable for good. No setting stops this, for folders
 * or for S3. So this replaces the one method that does it. Maintenance deletes through another method, and
 * with --delete-orphans it clears the files of commits that truly failed. */
#include <dlfcn.h>
#include <stdbool.h>
#include <string.h>

#include "lake_build/original.h"

/* bool duckdb::VirtualFileSystem::TryRemoveFile(const std::string &, optional_ptr<FileOpener>) */
#define TRY_REMOVE_FILE                                                                                      \
    "_ZN6duckdb17VirtualFileSystem13TryRemoveFileERK" CXX_STRING "NS_12optional_ptrINS_10FileOpenerELb1EEE"

typedef bool file_remover(void *file_system, const cxx_string *path, void *opener);

file_remover lake_try_remove_file REPLACES(TRY_REMOVE_FILE);

bool lake_try_remove_file(void *file_system, const cxx_string *path, void *opener) {
    const char *slash = strrchr(path->ptr, '/');
    if (slash && strncmp(slash, "/ducklake-", strlen("/ducklake-")) == 0) return false;
    file_remover *original = (file_remover *)dlsym(RTLD_NEXT, TRY_REMOVE_FILE);
    return original(file_system, path, opener);
}
