#!/usr/bin/env bash
# Runs libFuzzer targets one after another: scripts/fuzz.sh FOLDER SECONDS [NAME...]
# tests/fuzz/seeds/NAME/ holds a target's first inputs, and tests/fuzz/NAME.dict its tokens.
set -euo pipefail
cd "$(dirname "$0")/.."
folder=$1 seconds=$2
shift 2
names=("$@")
((${#names[@]})) || mapfile -t names < <(basename -a -s .c tests/fuzz/*.c)
for name in "${names[@]}"; do
    options=(-max_total_time="$seconds" -timeout=10 -artifact_prefix="$folder/$name-" "$folder/corpus/$name")
    [[ -f tests/fuzz/$name.dict ]] && options+=(-dict="tests/fuzz/$name.dict")
    [[ -d tests/fuzz/seeds/$name ]] && options+=("tests/fuzz/seeds/$name")
    mkdir -p "$folder/corpus/$name"
    "$folder/fuzz_$name" "${options[@]}"
done
