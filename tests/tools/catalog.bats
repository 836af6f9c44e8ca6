#!/usr/bin/env bats
# The catalog's checker, run against the toy index and channel that fixtures/registry.py serves.

bats_require_minimum_version 1.5.0

setup_file() {
    export SOURCE=$BATS_TEST_DIRNAME/../.. LOG=$BATS_FILE_TMPDIR/log
    PATH=$("$SOURCE/tools/venv" "$SOURCE/tools/catalog/requirements.txt"):$PATH
    python3 -B "$BATS_TEST_DIRNAME/fixtures/registry.py" "$BATS_FILE_TMPDIR/registry" \
        >"$LOG" 2>"$LOG.errors" 3>&- &
    export SERVER=$!
    until [[ -s $LOG ]]; do
        kill -0 "$SERVER"
        sleep 0.1
    done
    URL=http://127.0.0.1:$(head -n 1 "$LOG")
    export URL PIP_INDEX_URL=$URL/simple no_proxy=127.0.0.1
    export HOME=$BATS_FILE_TMPDIR/home MAMBA_ROOT_PREFIX=$BATS_FILE_TMPDIR/mamba
}

teardown_file() { kill "$SERVER"; }

setup() {
    CATALOG=$BATS_TEST_TMPDIR/catalog.ini SIZES=$BATS_TEST_TMPDIR/sizes.ini
    cd "$SOURCE" || return
}

# check RELEASE...: runs the tool on a catalog in which libtoy has those rows.
check() {
    printf '[libtoy]\nwheel = other/lib, %s\n' "${WHEEL:-toy/lib}" >"$CATALOG"
    printf 'release = %s\n' "$@" >>"$CATALOG"
    python3 -B -m tools.catalog --catalog "$CATALOG" --sizes "$SIZES" --channel "$URL/channel"
}

# counts CONFIRMED WRONG UNCONFIRMED
counts() { [[ ${lines[-1]} == "$1 confirmed, $2 wrong, $3 unconfirmed" ]]; }

sizes() { sed '1,/^\[download\]$/d' "$SIZES"; }

needs_micromamba() { command -v micromamba >/dev/null || skip "micromamba is not installed"; }

@test "the newest wheel counts, unless it is yanked, a pre-release or for another system" {
    run -0 check '1 | 11 | toy<2 | -' '2 | 12 | toy | -' '3 | 13 | - | -'
    [[ $output == '4 confirmed, 0 wrong, 0 unconfirmed' ]]
}

@test "a wheel with another soname is wrong" {
    run -1 check '1 | 11 | toy | -'
    [[ ${lines[0]} == "wrong: libtoy.so.1 on x86_64 from pip 'toy': toy 2.1 has toy/lib/libtoy.so.2" ]]
}

@test "a library outside the wheel directories is wrong" {
    WHEEL=toy run -1 check '2 | 12 | toy | -'
    counts 0 2 0
}

@test "a stub and a source package are wrong" {
    run -1 check '1 | 11 | toy-stub | -' '1 | 12 | toy-source | -'
    [[ $output == *'toy-stub 1.0 has no libtoy.so'*"'toy-source': no wheel matches"* ]]
    counts 0 4 0
}

@test "a file under its link name counts by its soname" {
    run -1 check '4 | 12 | toy-link | - | x86_64' '5 | 13 | toy-link | - | x86_64'
    [[ ${lines[0]} == 'wrong: libtoy.so.5 '* ]]
    counts 1 1 0
}

@test "a row must name its only architecture, and only then" {
    run -0 check '1 | 11 | toy-x86 | - | x86_64'
    counts 1 0 0
    run -1 check '1 | 11 | toy-x86 | -'
    [[ ${lines[0]} == 'wrong: libtoy.so.1 on aarch64 '*'no wheel matches' ]]
    run -1 check '2 | 12 | toy | - | x86_64'
    [[ ${lines[0]} == 'wrong: libtoy.so.2 on aarch64 '*'the row says only x86_64' ]]
}

@test "a glob is checked for each published version that it matches" {
    run -0 check '1.[12] | 1 | toy-minor=={version}.* | - | x86_64'
    counts 2 0 0
    run -1 check '1.* | 1 | toy-minor | - | x86_64'
    counts 1 2 0
    run -0 check '2.* | 2 | toy-minor=={version}.* | - | x86_64'
    counts 0 0 1
}

@test "what the index does not serve is unconfirmed, not wrong" {
    run -0 check '1 | 11 | toy-absent | - | x86_64' '1 | 12 | toy-lost | - | x86_64' \
        '1 | 13 | toy-broken | - | x86_64'
    counts 0 0 3
}

@test "only the end of a wheel is read" {
    before=$(wc -l <"$LOG")
    run -0 check '2 | 12 | toy | -'
    bytes=$(awk -v before="$before" 'NR > before { sum += $2 } END { print sum }' "$LOG")
    ((bytes > 0 && bytes < 100000))
}

@test "an index without range requests works too" {
    PIP_INDEX_URL=$URL/whole/simple run -0 check '2 | 12 | toy | -'
    counts 2 0 0
}

@test "sizes are of the newest wheel that a row asks for, under the normalised name" {
    check '1 | 11 | toy<2 | -'
    [[ $(sizes) == 'toy = 0.2' ]]
    check '2 | 12 | Toy | -' '1 | 11 | toy<2 | -' '1 | 10 | Toy_X86 | - | x86_64'
    [[ $(sizes) == $'toy = 5.0\ntoy-x86 = 0.1' ]]
}

@test "a package that cannot be looked up keeps its size, and one that left the catalog does not" {
    printf '[download]\ntoy-absent = 7.5\ntoy-dropped = 1.0\n' >"$SIZES"
    check '1 | 11 | toy-absent | -'
    [[ $(sizes) == 'toy-absent = 7.5' ]]
}

@test "conda packages of both formats are read, and so are their dependencies" {
    needs_micromamba
    run -0 check '1 | 11 | - | libtoy=1 | - | x86_64' '2 | 12 | - | toy | - | x86_64'
    counts 2 0 0
}

@test "a conda package with another soname, or only a stub, is wrong" {
    needs_micromamba
    run -1 check '1 | 11 | - | libtoy | - | x86_64' '2 | 12 | - | toy-dev | - | x86_64'
    [[ ${lines[0]} == *'libtoy 2.0 brings lib/libtoy.so.2' ]]
    counts 0 2 0
}

@test "what a partial channel could explain is unconfirmed, not wrong" {
    needs_micromamba
    run -0 check '2 | 12 | - | libtoy=2' '3 | 13 | - | libtoy=3 | - | x86_64' \
        '2 | 11 | - | toy-doc | - | x86_64'
    [[ $output == *'aarch64'*'lists no libtoy'*'no solution'*'may lack a later build'* ]]
    counts 1 0 3
}

@test "a row that breaks the format is reported by its line" {
    for row in '1 | 11 | toy' '1 | 11 | toy~=1.0 | -' '1 | 11 | toy>> | -' '1 | 11 | toy | - | arm'; do
        run -1 check "$row"
        [[ $output == "$CATALOG:3: "* ]]
    done
    run -1 check '11.[0-7] | 11 | - | -' '11.[78] | 11 | - | -'
    [[ $output == "$CATALOG:4: an earlier row has the same soname and generation" ]]
}

@test "the real catalog keeps the format, and has a size for exactly its x86-64 packages" {
    python3 -B - <<'END' | diff - <(sed -n 's/ = [0-9]*\.[0-9]$//p' conf/sizes.ini)
from pathlib import Path
from tools.catalog.rows import PLACEHOLDER, read_rows
from tools.catalog.wheels import package_name

rows = [row for row in read_rows(Path("conf/catalog.ini")) if row.pip_architecture != "aarch64"]
names = {package_name(row.pip.replace(PLACEHOLDER, "0")) for row in rows if row.pip}
print(*sorted(names), sep="\n")
END
}
