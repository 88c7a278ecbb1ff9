#!/usr/bin/env bash
# Loads a small sample into a throwaway database and queries it: examples/demo.sh build/smew
set -euo pipefail
smew=$(realpath "$1")
folder=$(mktemp -d)
trap 'rm -r "$folder"' EXIT
cp "$(dirname "$0")/events.ndjson" "$folder"
cd "$folder"

show() {
    printf '\n$ smew'
    for word in "$@"; do
        [[ $word == *" "* ]] && word="'$word'"
        printf ' %s' "$word"
    done
    printf '\n'
    "$smew" --db demo.duckdb "$@" 2>&1
}

show ingest events.ndjson
show describe events
show sql 'SELECT service, count(*) AS errors, max("http.duration_ms") AS slowest FROM events WHERE "http.status" >= 500 GROUP BY 1 ORDER BY 2 DESC'
show sql 'SELECT line, reason, decode(record)[-24:] AS ending FROM _smew.rejects'
show convert events.ndjson -o events.parquet
