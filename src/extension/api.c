#include "extension/api.h"

#include <pthread.h>
#include <string.h>

/* A jump leaves the arguments and the return address alone, so it needs no function's signature. */
#if defined(__x86_64__)
#define JUMP "movq extension_api+8*slot(%rip), %r11\n jmp *%r11\n"
#elif defined(__aarch64__)
#define JUMP "adrp x16, extension_api+8*slot\n ldr x16, [x16, :lo12:extension_api+8*slot]\n br x16\n"
#endif

// clang-format off
__asm__(".pushsection .text\n"
        ".set slot, 0\n"
        ".macro forward name\n"
        "  .globl duckdb_\\name\n .hidden duckdb_\\name\n .type duckdb_\\name, %function\n .p2align 2\n"
        "  duckdb_\\name: " JUMP
        "  .set slot, slot + 1\n"
        ".endm\n"
#define SLOTS(names) ".irp name, " names "\n forward \\name\n .endr\n"
#include "extension/slots.def"
        ".if slot - 548\n .error \"slots.def does not have SLOT_COUNT names\"\n .endif\n"
        ".popsection\n");
// clang-format on

enum { SLOT_COUNT = 548 };

/* Global, as the symbols that it stands behind are. It is written once. The alias is for the test of
 * slots.def. */
void *extension_api[SLOT_COUNT];
extern void *smew_duckdb_api[SLOT_COUNT] __attribute__((alias("extension_api"), visibility("default")));

smew_status extension_take_api(const void *table, smew_error *err) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&lock);
    if (!extension_api[0]) memcpy((void *)extension_api, table, sizeof extension_api);
    pthread_mutex_unlock(&lock);
    if (extension_api[0] == *(void *const *)table) return SMEW_OK;
    err_fill(err, SMEW_INVALID, -1, "another DuckDB library in this process has loaded this file");
    err_hint(err, "Load a copy of it, from another folder.");
    return SMEW_INVALID;
}

/* This is the one place that knows more than the stable API says. That API takes its handle back once the
 * extension has loaded, and gives no later way to connect. Connections made beforehand would be too few for a
 * server, and would keep the file locked after its owner had closed it. The handle is two shared pointers
 * deep:
 *
 *   duckdb_database -> { DuckDB *, count } -> { DatabaseInstance *, count }
 *
 * and a copy with no counts is a weak one. `info` also starts with the instance's address, which confirms the
 * layout. The instance is alive whenever it calls one of smew's functions. */
smew_status extension_keep_database(duckdb_extension_info info, duckdb_database lent, extension_handle *kept,
                                    duckdb_database *out, smew_error *err) {
    void *const *owner = *(void *const *const *)lent;
    if (!owner || *owner != *(void *const *)info)
        return err_set(err, SMEW_INVALID, -1, "this smew cannot connect to DuckDB %s; upgrade smew",
                       duckdb_library_version());
    *kept = (extension_handle){.wrapper = {(void *)kept->owner}, .owner = {*owner}};
    *out = (duckdb_database)kept->wrapper;
    return SMEW_OK;
}
