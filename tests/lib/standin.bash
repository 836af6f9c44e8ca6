# shellcheck shell=bash
# Stand-in libraries and programs, and the checks that the hermetic tests share. $CC compiles.
#
# A test works in $T. Paths under $ROOT are the sandbox's root; see sandbox.bash.

bats_require_minimum_version 1.5.0
# shellcheck source=tests/lib/sandbox.bash
source "$(dirname "${BASH_SOURCE[0]}")/sandbox.bash"

read -ra COMPILER <<<"${CC:-cc}"
OPENER=$BATS_RUN_TMPDIR/bin/opener

# Call from setup().
standin_setup() {
    T=$(realpath "$BATS_TEST_TMPDIR")
    ROOT=$T/root
    # shellcheck disable=SC2034 # For the tests.
    CUDA=$ROOT/usr/local/cuda/lib64 stderr_lines=()
    umask 022
    unset LIBRARY_PATH LD_LIBRARY_PATH
    cd "$T" || return
    [[ -e $OPENER ]] || { opener "$OPENER.$$" && mv "$OPENER.$$" "$OPENER"; }
}

# Prints C for --string, --imports and --exports, and collects linker options in $options.
standin_options() {
    local name
    while (($#)); do
        case $1 in
        --soname) soname=$2 ;;
        --label) label=$2 ;;
        --version) version=$2 ;;
        --without) functions=" $functions " && functions=${functions/ $2 / } ;;
        --exports) functions+=" ${2//,/ }" ;;
        --imports) imports+=" ${2//,/ }" ;;
        --needs) options+=("$2" "-Wl,-rpath-link,$(dirname "$2")") ;;
        --runpath) options+=("-Wl,--enable-new-dtags,-rpath,$2") ;;
        --rpath) options+=("-Wl,--disable-new-dtags,-rpath,$2") ;;
        --link) options+=("$2") ;;
        --string) code+="__attribute__((used)) static const char s$#[] = \"$2\";"$'\n' ;;
        --code) code+=$2$'\n' ;;
        *) echo "unknown option $1" >&2 && return 1 ;;
        esac
        shift 2
    done
    for name in $imports; do
        code+="const char *$name(void); const char *call_$name(void) { return $name(); }"$'\n'
    done
}

standin_compile() {
    mkdir -p "$(dirname "$1")"
    "${COMPILER[@]}" -w -fPIC -o "$1" -x c - -x none -Wl,--no-as-needed,--allow-shlib-undefined \
        "${@:2}" <<<"$code"
}

# library PATH [OPTION VALUE]...
# Builds a library as NVIDIA would: its soname is its file's name, its symbol version its soname,
# and it exports what the catalog expects. Each function returns the label, by default PATH as the
# sandbox sees it. Its constructor appends the label to the file $RAN, if that is set.
#
#   --soname NAME, --label TEXT, --version NODE (or "none")
#   --exports F,G   --without F     more or fewer functions
#   --imports F,G                   also defines call_F and call_G
#   --needs LIBRARY, --runpath DIRS, --rpath DIRS, --link OPTION
#   --string TEXT, --code C
library() {
    local soname=${1##*/} label=${1#"$ROOT"} version functions imports code options=() name
    name=${soname%%.so*}
    functions=$(sed -n "/^\[${name%-[0-9a-f][0-9a-f][0-9a-f][0-9a-f]????}\]/,/^\$/s/^symbols = //p" \
        "$SOURCE/conf/catalog.ini" | tr -d ,)
    standin_options "${@:2}" || return
    for name in $functions; do
        code+="const char *$name(void) { return \"$label\"; }"$'\n'
    done
    code+="char *getenv(const char *);
        __attribute__((constructor)) static void ran(void) {
            int fd = getenv(\"RAN\") ? open(getenv(\"RAN\"), 02101, 0644) : -1;
            if (fd >= 0) write(fd, \"$label\\n\", sizeof(\"$label\")), close(fd);
        }"
    code=$'#include <fcntl.h>\n#include <unistd.h>\n'$code
    if [[ ${version:=$soname} != none ]]; then
        echo "${version//[^[:alnum:]._]/_} { global: *; };" >"$T/version.map"
        options+=("-Wl,--version-script=$T/version.map")
    fi
    standin_compile "$1" -shared "-Wl,-soname,$soname" "${options[@]}"
}

# program PATH [OPTION VALUE]...
# Builds an executable that prints what each of its --imports returns.
program() {
    local functions imports code options=() name
    standin_options "${@:2}" || return
    code+="int puts(const char *), system(const char *); int main(int n, char **argv) {"
    for name in $imports; do
        code+="puts($name());"
    done
    code=$'#include <stdio.h>\n'$code"fflush(stdout); return n > 1 && system(argv[1]); }"
    standin_compile "$1" "${options[@]}"
}

# opener PATH [OPTION VALUE]...
# Builds opener.c, with its own strings, dependencies or search path: as a library if PATH has ".so".
opener() {
    local functions imports code options=("$SOURCE/tests/lib/opener.c" -ldl)
    [[ ${1##*/} != *.so* ]] || options+=(-shared -DAS_LIBRARY "-Wl,-soname,${1##*/}")
    standin_options "${@:2}" && standin_compile "$1" "${options[@]}"
}

# rules [NAME]: makes standard input one of the sandbox's rule files.
# shellcheck disable=SC2120
rules() {
    mkdir -p "$ROOT/etc/cudashim.d"
    cat >"$ROOT/etc/cudashim.d/${1:-test.conf}"
}

# on_loader_path DIR...: as the sandbox sees them.
on_loader_path() {
    mkdir -p "$ROOT/etc"
    printf '%s\n' "${@#"$ROOT"}" >>"$ROOT/etc/ld.so.conf"
    sandbox ldconfig -X
}

# kernel_driver VERSION [PCI_DEVICE_ID...]
kernel_driver() {
    local id
    mkdir -p "$ROOT/sys/module/nvidia"
    echo "$1" >"$ROOT/sys/module/nvidia/version"
    for id in "${@:2}"; do
        mkdir -p "$ROOT/sys/bus/pci/drivers/nvidia/0000:${id:2}"
        echo "$id" >"$ROOT/sys/bus/pci/drivers/nvidia/0000:${id:2}/device"
    done
}

# served [NAME=VALUE...] CMD...
# Runs an opener in the sandbox, with the shim as $WAY says: preloaded (the default), enabled, both
# or absent.
served() {
    case ${WAY:-preloaded} in
    preloaded) shimmed "$@" ;;
    enabled) sandbox OPENER_ENABLE="$SHIM" "$@" ;;
    both) shimmed OPENER_ENABLE="$SHIM" "$@" ;;
    absent) sandbox "$@" ;;
    *) echo "unknown way $WAY" >&2 && return 2 ;;
    esac
}

# try [NAME=VALUE...] WORD...
# Runs $OPENER under the shim, leaving $status, $output and $stderr (the log). $STATUS, if set,
# is the status expected.
try() {
    local variables=() flags=(--separate-stderr)
    while [[ $1 == [A-Z]*=* ]]; do
        variables+=("$1")
        shift
    done
    # bats warns of a guard's status unless it is told to expect it.
    [[ ${STATUS:-} != 127 ]] || flags+=(-127)
    run "${flags[@]}" served "${variables[@]}" "$OPENER" "$@"
    # shellcheck disable=SC2154 # Set by run.
    printf 'status %s\n%s\n%s\n' "$status" "$output" "$stderr"
    [[ $status == "${STATUS:-$status}" ]] || { echo "expected status $STATUS" && return 1; }
    [[ $1 != open || -n ${UNPREDICTABLE:-} || ${WAY:-} == absent ]] ||
        SOLE_OPEN=$([[ " ${*:3} " == *" open "* ]] || echo yes) same_as_predicted "$2" "${variables[@]}"
}

# remaps_in TEXT: prints each "NAME -> FILE" of a log or an explanation, sorted.
remaps_in() {
    sed -n 's/^\(cudashim:\|rescued\)\? *\([^ ]* -> [^(]*\) (.*/\2/p' <<<"$1" | sort -u
}

# Every `try` doubles as a test that the command, from files alone, foresees what becomes of its
# first open: `explain` for any name, and `check` too for a module. It must predict exactly the
# remaps that are logged. Unless $SOLE_OPEN is set, that open is repeated alone to tell which are its.
# shellcheck disable=SC2154
same_as_predicted() {
    local explained checked expected=loads line
    [[ ${lines[0]} != "$1 failed: "* ]] || expected=broken
    explained=$(sandbox "${@:2}" "$CUDASHIM" explain --for "$OPENER" -- "$1" 2>/dev/null) && checked=loads
    [[ ${checked:-broken} == "$expected" ]] || { printf 'explain is wrong:\n%s\n' "$explained" && return 1; }
    if [[ $1 == /* && -f $1 ]]; then
        checked=loads
        sandbox "${@:2}" "$CUDASHIM" check "$1" >"$T/checked" 2>&1 || checked=broken
        [[ $checked == "$expected" ]] || { echo "check is wrong:" && cat "$T/checked" && return 1; }
    fi

    local logged predicted
    logged=$(remaps_in "$stderr") predicted=$(remaps_in "$explained")
    if [[ $logged != "$predicted" && -z ${SOLE_OPEN:-} ]]; then
        [[ -z $predicted ]] || while read -r line; do
            logs "cudashim: $line (" || return
        done <<<"$predicted"
        logged=$(remaps_in "$(served "${@:2}" RAN= "$OPENER" open "$1" 2>&1 >/dev/null)")
    fi
    [[ $logged == "$predicted" ]] ||
        { printf 'logged:\n%s\nbut predicted:\n%s\n' "$logged" "$predicted" && return 1; }
}

cross_compiling() {
    [[ $("${COMPILER[@]}" -dumpmachine) != "$(cc -dumpmachine)" ]]
}

# shim [NAME=VALUE...] ARGUMENT...: runs the command in the sandbox, in the same way.
shim() {
    local variables=()
    while [[ ${1:-} == [A-Z]*=* ]]; do
        variables+=("$1")
        shift
    done
    run --separate-stderr sandbox "${variables[@]}" "$CUDASHIM" "$@"
    # This machine's shell complains of a preload for another processor.
    if [[ $stderr == *"cannot be preloaded"* ]] && cross_compiling; then
        stderr=$(sed '/cannot be preloaded/d' <<<"$stderr")
        # shellcheck disable=SC2034 # For the tests.
        mapfile -t stderr_lines <<<"$stderr"
    fi
    printf 'status %s\n%s\n%s\n' "$status" "$output" "$stderr"
}

# Checks of the last run. Each argument is text that must occur.
contains() {
    local text
    for text in "${@:2}"; do
        [[ $1 == *"$text"* ]] || { echo "missing: $text" && return 1; }
    done
}
prints() { contains "$output" "$@"; }
logs() { contains "$stderr" "$@"; }
silent() { [[ -z $stderr ]]; }

# undisturbed [NAME=VALUE...] WORD...
# $OPENER's last open succeeds without the shim. From there on it prints the same with the shim, in
# each way of having that. Leaves the results of the last run.
undisturbed() {
    local WAY last expected i UNPREDICTABLE=1
    for ((i = 1; i < $#; i++)); do
        [[ ${!i} != open ]] || last=${*:i+1:1}
    done
    WAY=absent STATUS=0 try "$@" || return
    expected=${output##*"$last: "}
    for WAY in enabled preloaded; do
        STATUS=0 try "$@" && diff <(echo "$expected") <(echo "${output##*"$last: "}") || return
    done
}

# loads NAME FILE: the last run opened NAME, and got FILE.
loads() {
    contains $'\n'"$output"$'\n' $'\n'"$1: $2"$'\n'
}

# refuses NAME: opening NAME failed, and nothing was remapped.
refuses() {
    prints "$1 failed: " && [[ $stderr != *" -> "* ]]
}

only_on_x86_64() {
    [[ $("${COMPILER[@]}" -dumpmachine) == x86_64* ]] || skip "NVIDIA has those packages only for x86-64"
}
