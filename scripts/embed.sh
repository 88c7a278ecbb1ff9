#!/usr/bin/env bash
# Writes a C file with each file's bytes, as the str PREFIX_NAME_ENDING: scripts/embed.sh OUT.c PREFIX FILE...
set -euo pipefail
out=$1 prefix=$2
shift 2
{
    echo '#include "base/str.h"'
    for file in "$@"; do
        name=${prefix}_$(basename "$file" | tr . _)
        echo "static const char ${name}_bytes[] ="
        od -An -v -tx1 -w64 "$file" | sed 's/ /\\x/g; s/.*/"&"/'
        echo "; const str $name = {${name}_bytes, sizeof ${name}_bytes - 1};"
    done
} >"$out"
