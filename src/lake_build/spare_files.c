/* spare_files.c: keeps DuckLake from deleting files that its catalog names.
 *
 * After any failed commit, DuckLake deletes the files that it wrote in that transaction. But a commit whose
 * reply was lost has happened, and its table is then unreadable for good. No setting stops this, for folders
 * or for S3. So the build for lakes, whose DuckDB is pinned, defines the one method that does it, and the
 * dynamic linker prefers this definition. A file of a commit that truly failed is left for `smew maintain
 * --delete-orphans`. Maintenance deletes through another method. */
#include <dlfcn.h>
#include <stdbool.h>
#include <string.h>

/* bool duckdb::VirtualFileSystem::TryRemoveFile(const std::string &, optional_ptr<FileOpener>) */
#define TRY_REMOVE_FILE                                                                                      \
    "_ZN6duckdb17VirtualFileSystem13TryRemoveFileERKNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEENS_" \
    "12optional_ptrINS_10FileOpenerELb1EEE"

/* A std::string starts with a pointer to its text. */
typedef bool file_remover(void *file_system, const char *const *path, void *opener);

__attribute__((visibility("default"))) file_remover lake_try_remove_file __asm__(TRY_REMOVE_FILE);

bool lake_try_remove_file(void *file_system, const char *const *path, void *opener) {
    const char *slash = strrchr(*path, '/');
    if (slash && strncmp(slash, "/ducklake-", strlen("/ducklake-")) == 0) return false;
    file_remover *original = (file_remover *)dlsym(RTLD_NEXT, TRY_REMOVE_FILE);
    return original(file_system, path, opener);
}
