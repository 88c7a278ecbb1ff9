/* Any text may be a MySQL or PostgreSQL client's statement, or a value that one computes with. */
#include <stdio.h>
#include <stdlib.h>

#include "dialect_check.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static dialect_bench bench;

static void close_bench(void) { dialect_bench_close(&bench); }

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    if (!bench.store && (!dialect_bench_open(&bench) || atexit(close_bench))) abort();
    str text = {(const char *)data, size};
    if (!dialect_call_helpers(text)) abort();
    for (size_t i = 0; i < COUNT_OF(bench.sessions); i++) {
        bool is_translated;
        const char *fault = dialect_check_text(bench.sessions[i], text, &is_translated);
        if (fault) fprintf(stderr, "%s\n", fault), abort();
    }
    return 0;
}
