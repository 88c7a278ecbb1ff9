#!/usr/bin/env bash
# Runs every linter, on the named C files only if any are given. `make lint` prepares for it.
set -euo pipefail
cd "$(dirname "$0")/.."

files() { git ls-files --cached --others --exclude-standard -- "$@"; }

c_files=("$@")
((${#c_files[@]})) || mapfile -t c_files < <(files '*.c' '*.h')
clang-format --dry-run --Werror "${c_files[@]}"
printf '%s\n' "${c_files[@]}" | grep '\.c$' |
    xargs -P "$(nproc)" -n 4 clang-tidy -p build --quiet 2> >(grep -v 'warnings\? generated' >&2)
files '*.cjs' '*.ts' '*.tsx' | xargs .deps/node/node_modules/.bin/prettier --check --log-level warn
.deps/node/node_modules/.bin/tsc --project web
files '*.cjs' '*.ts' '*.tsx' | NODE_PATH=.deps/node/node_modules xargs .deps/node/node_modules/.bin/eslint --config tests/interop/node/eslint.config.cjs
files '*.sh' .ci/run packaging/postinst packaging/prerm | xargs shellcheck
.deps/venv/bin/ruff check --quiet
.deps/venv/bin/ruff format --check --quiet
files 'bench/*.py' 'scripts/*.py' | xargs -r .deps/venv/bin/mypy
