/* digest.h: the two hashes that the log lake's files hold. */
#pragma once
#include <stdint.h>

#include "base/str.h"

enum { DIGEST_BYTES = 32 };

void digest_blake3(str bytes, uint8_t out[DIGEST_BYTES]);
void digest_sha256(str bytes, uint8_t out[DIGEST_BYTES]);
