#include "base/hash.h"

#include <sys/auxv.h>

uint64_t hash_seed(void) {
    /* The kernel gives every process 16 random bytes. Mixing keeps the stack canary, which libc takes
     * from the same place, out of reach. */
    const char *random = (const char *)getauxval(AT_RANDOM); // NOLINT(performance-no-int-to-ptr)
    return hash_words(0x2545f4914f6cdd1d, load_u64(random), load_u64(random + 8));
}
