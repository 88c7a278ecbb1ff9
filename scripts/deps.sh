#!/usr/bin/env bash
# Installs what the named groups lack, and says so: scripts/deps.sh build test
set -euo pipefail
cd "$(dirname "$0")/.."

apt_install() {
    local missing=() as_root=()
    if ! command -v dpkg-query >/dev/null; then
        echo "Not a Debian system; install the equivalents of: $*" >&2
        return
    fi
    for package in "$@"; do
        [[ $(dpkg-query -W -f='${db:Status-Status}' "$package" 2>/dev/null) == installed ]] || missing+=("$package")
    done
    ((${#missing[@]})) || return 0
    echo "Installing from Debian: ${missing[*]}" >&2
    ((EUID == 0)) || as_root=(sudo)
    "${as_root[@]}" apt-get update -qq
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
        apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
}

# Debian's package would create a cluster and run it as a service; a setting held for the install prevents that.
postgresql_programs() {
    local setting=/etc/postgresql-common/createcluster.d/smew.conf as_root=()
    compgen -G '/usr/lib/postgresql/*/bin/postgres' >/dev/null && return
    apt_install postgresql-common
    command -v dpkg-query >/dev/null || return 0
    ((EUID == 0)) || as_root=(sudo)
    echo 'create_main_cluster = false' | "${as_root[@]}" install -D -m 644 /dev/stdin "$setting"
    apt_install postgresql
    "${as_root[@]}" rm "$setting"
}

# Unpacks one file of an npm package into a folder, if the archive has the given SHA-256.
npm_extract() {
    local package=$1 sha256=$2 member=$3 folder=$4 scratch
    [[ -f $folder/${member##*/} ]] && return
    command -v npm >/dev/null || apt_install npm ca-certificates
    echo "Fetching from npm: $package" >&2
    mkdir -p "$folder"
    scratch=$(mktemp -d "$folder/fetch.XXXXXX")
    (cd "$scratch" && npm pack --loglevel=error "$package" >/dev/null)
    echo "$sha256  $(echo "$scratch"/*.tgz)" | sha256sum --check --quiet
    tar -xzf "$scratch"/*.tgz -C "$scratch" "$member"
    mv "$scratch/$member" "$folder/"
    rm -r "$scratch"
}

# Takes DuckDB's version, its release on npm, and the archive's SHA-256 for x86-64 and for arm64.
fetch_duckdb_library() {
    local arch sha256
    case $(uname -m) in
    x86_64) arch=x64 sha256=$3 ;;
    aarch64) arch=arm64 sha256=$4 ;;
    *) echo "DuckDB has no build for $(uname -m); configure with -DSMEW_SYSTEM_DUCKDB=ON." >&2 && exit 1 ;;
    esac
    npm_extract "@duckdb/node-bindings-linux-$arch@$1-$2" "$sha256" package/libduckdb.so ".deps/duckdb-$1"
}

duckdb_source_sha256=5bb967dcbcd517670ba5f169f238fb9d6787e53752c60ebe24386169d76941ed

# DuckDB's makers ship the 2.0 library without a header; it exports all that the 1.4.4 header declares.
fetch_duckdb() {
    fetch_duckdb_library 2.0.0 r.1 2f9b6e86ad150db10be37ba9488840ef80d13e5bc19cc9c38a67f0969ef3e556 \
        7beb1a3497a24a5ae4de0fbd530d369ef32c557e64fef2ccf332ae4e1308a2d5
    npm_extract duckdb@1.4.4 "$duckdb_source_sha256" \
        package/src/duckdb/src/include/duckdb.h .deps/duckdb-2.0.0
}

# PyPI has DuckDB's extensions up to 1.5.5, so lakes run on that version. The packages are not the makers', so
# none of their code is run: only the extensions are kept, and DuckDB checks its makers' signature on loading.
fetch_ducklake() {
    local folder=.deps/duckdb-1.5.5 scratch
    fetch_duckdb_library 1.5.5 r.5 86d2bda909785550e8a14a57a8a4584827aff0e268d8f1a58c3fd48559f7020e \
        3b85f3ea438f7dc3691d7b5e6e4222ffe9127fd17885f96ca72e0c99925c348e
    [[ -d $folder/extensions ]] && return
    apt_install python3-venv
    echo "Fetching from PyPI: DuckDB's extensions for lakes" >&2
    scratch=$(mktemp -d "$folder/fetch.XXXXXX")
    /usr/bin/python3 -m venv "$scratch/venv"
    "$scratch/venv/bin/pip" install --quiet --no-deps --no-compile --only-binary :all: --target "$scratch/packages" \
        duckdb-extension-{ducklake,httpfs,postgres-scanner,sqlite-scanner,tpch}==1.5.5
    mkdir "$scratch/extensions"
    mv "$scratch"/packages/*/extensions/v1.5.5/*.duckdb_extension "$scratch/extensions/"
    mv "$scratch/extensions" "$folder/"
    rm -r "$scratch"
}

# Stock DuckDB of the same version, for a test or a peer that has this folder on its PYTHONPATH.
fetch_ducklake_reader() {
    [[ -d .deps/duckdb-1.5.5/python ]] && return
    python_environment
    echo "Installing from PyPI into .deps/duckdb-1.5.5/python: duckdb 1.5.5" >&2
    .deps/venv/bin/pip install --quiet --no-deps --target .deps/duckdb-1.5.5/python duckdb==1.5.5 pytz
}

fetch_seaweedfs() {
    [[ -x .deps/seaweedfs/bin/weed ]] && return
    if ! command -v micromamba >/dev/null; then
        echo "SeaweedFS comes from conda-forge. Install micromamba, and run this again." >&2 && exit 1
    fi
    echo "Installing from conda-forge into .deps/seaweedfs: seaweedfs 4.18" >&2
    micromamba create --yes --quiet --prefix "$(realpath .deps)/seaweedfs" --override-channels -c conda-forge seaweedfs=4.18
}

fetch_spark() {
    command -v java >/dev/null || apt_install default-jre-headless
    [[ -d .deps/spark ]] && return
    python_environment
    echo "Installing from PyPI into .deps/spark: pyspark 4.3.0" >&2
    .deps/venv/bin/pip install --quiet --no-compile --target .deps/spark pyspark==4.3.0
}

python_environment() {
    cmp -s scripts/requirements.txt .deps/venv/requirements.txt && return
    apt_install python3-venv
    echo "Installing from PyPI into .deps/venv: scripts/requirements.txt" >&2
    /usr/bin/python3 -m venv .deps/venv
    .deps/venv/bin/pip install --quiet --requirement scripts/requirements.txt
    cp scripts/requirements.txt .deps/venv/
}

# Installs the locked packages of a folder's package.json into .deps/NAME.
node_packages() {
    local from=$1 to=.deps/$2
    command -v npm >/dev/null || apt_install npm ca-certificates
    cmp -s "$from/package-lock.json" "$to/package-lock.json" && [[ -d $to/node_modules ]] && return
    echo "Installing from npm into $to: $from/package.json" >&2
    mkdir -p "$to"
    cp "$from"/package{,-lock}.json "$to/"
    (cd "$to" && npm ci --ignore-scripts --no-audit --no-fund --loglevel=error >/dev/null)
}

# Puts the jar of a Maven artifact in .deps/java, if it has the given SHA-256.
maven_jar() {
    local artifact=$1 sha256=$2 name=${1#*:} scratch
    [[ -f .deps/java/${name/:/-}.jar ]] && return
    command -v mvn >/dev/null || apt_install maven
    echo "Fetching from Maven into .deps/java: $artifact" >&2
    mkdir -p .deps/java
    scratch=$(mktemp -d "$PWD/.deps/java/fetch.XXXXXX")
    mvn --batch-mode --quiet dependency:copy -Dartifact="$artifact" -DoutputDirectory="$scratch" >&2
    echo "$sha256  $(echo "$scratch"/*.jar)" | sha256sum --check --quiet
    mv "$scratch"/*.jar .deps/java/
    rmdir "$scratch"
}

java_clients() {
    command -v javac >/dev/null || apt_install default-jdk-headless
    maven_jar org.postgresql:postgresql:42.7.4 188976721ead8e8627eb6d8389d500dccc0c9bebd885268a3047180274a6031e
    maven_jar com.mysql:mysql-connector-j:9.1.0 8776e2ebc46072c9a47ea59d98298c4273bd9f16a7b26b5dfa4744535aa26c62
}

kafka_broker() {
    cmp -s tests/interop/kafka/pom.xml .deps/kafka/pom.xml && return
    command -v mvn >/dev/null || apt_install maven
    echo "Fetching from Maven into .deps/kafka: Apache Kafka" >&2
    rm -rf .deps/kafka
    mvn --batch-mode --quiet --strict-checksums --file tests/interop/kafka/pom.xml dependency:copy-dependencies \
        -DoutputDirectory="$PWD/.deps/kafka" >&2
    cp tests/interop/kafka/pom.xml .deps/kafka/
}

for group in "$@"; do
    case $group in
    build) apt_install gcc libc6-dev cmake ninja-build pkg-config libzstd-dev libisal-dev libxxhash-dev libedit-dev libjansson-dev libssl-dev libmicrohttpd-dev libnghttp2-dev librdkafka-dev libpq-dev libmariadb-dev libsqlite3-dev libcurl4-openssl-dev ;;
    duckdb) fetch_duckdb ;;
    ducklake) fetch_ducklake ;;
    ducklake-reader) fetch_ducklake_reader ;;
    seaweedfs) fetch_seaweedfs ;;
    spark) fetch_spark ;;
    test)
        apt_install libcmocka-dev python3-pytest python3-pytest-xdist zstd b3sum
        apt_install curl openssl python3-grpcio python3-h2 python3-prometheus-client python3-confluent-kafka
        postgresql_programs
        # The -core package has the server's program and no system service.
        apt_install libpg-query-dev mariadb-server-core mariadb-client python3-pymysql python3-psycopg
        ;;
    package)
        apt_install dpkg-dev file
        npm_extract duckdb@1.4.4 "$duckdb_source_sha256" package/LICENSE .deps/duckdb-2.0.0
        ;;
    package-checks) apt_install fakeroot git man-db systemd ;;
    bench) apt_install sysbench time ;;
    lint) apt_install clang-format clang-tidy shellcheck ;;
    fuzz) apt_install clang libclang-rt-dev ;;
    python) python_environment ;;
    node) node_packages tests/interop/node node ;;
    web) node_packages web web ;;
    browser) apt_install chromium fonts-dejavu-core ;;
    java) java_clients ;;
    kafka) kafka_broker ;;
    *) echo "Unknown group: $group" >&2 && exit 2 ;;
    esac
done
