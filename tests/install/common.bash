# shellcheck shell=bash disable=SC2034,SC2154 # Variables for the tests, and from bats's `run`.
# Each way of installing ends in the same proof: NVIDIA's cudart, which lies off the loader's path,
# is loaded by name and answers.

load ../real/common
load ../matrix/roots

export DIST=$BATS_FILE_TMPDIR/dist
FULL_PATH=/usr/lib/cudashim/libcudashim.so
APP='import ctypes, sys
version = ctypes.c_int()
ctypes.CDLL(sys.argv[1]).cudaRuntimeGetVersion(ctypes.byref(version))
print(version.value // 1000)'

# A system like a user's, with no compiler.
debian_runtime() {
    cached debian bookworm python3
}

# Builds $ROOT/opt/linked, which needs cudart to start and prints its major. It runs on glibc 2.28.
linked_program() {
    local tools
    tools=$(cached toolchain "$(uname -m)")
    mkdir -p "$ROOT/opt"
    "$tools/cc" -o "$ROOT/opt/linked" -x c - -x none "$ROOT$TOOLKIT/libcudart.so.12" \
        -Wl,--allow-shlib-undefined <<<'#include <stdio.h>
        int cudaRuntimeGetVersion(int *), version;
        int main(void) { cudaRuntimeGetVersion(&version); printf("%d\n", version / 1000); }'
}

# machine FUNCTION ARGUMENT...: makes $ROOT a copy of the root that FUNCTION prints, with cudart.
machine() {
    local original
    original=$("$@")
    cp -a "$original" "$ROOT"
    toolkit cudart-12
    linked_program
}

# Prints a root laid out like Red Hat's, with glibc 2.28, /opener, /starter and nothing else.
red_hat() {
    local tools
    tools=$(cached toolchain "$(uname -m)") && mkdir -p "$WORK/red-hat/usr" &&
        cp -a "$tools/sysroot/lib64" "$WORK/red-hat/usr" &&
        ln -s usr/lib64 "$WORK/red-hat/lib64" &&
        "$tools/cc" -o "$WORK/red-hat/opener" "$SOURCE/tests/lib/opener.c" -ldl &&
        "$tools/cc" -o "$WORK/red-hat/starter" "$SOURCE/tests/hermetic/fixtures/starter.c" &&
        echo "$WORK/red-hat"
}

on_machine() {
    enter "$ROOT" --ro-bind "$DIST" /mnt "$@"
}

# loads_cudart NAME LAUNCHER...: Python, started by LAUNCHER, gets cudart when it asks for NAME.
loads_cudart() {
    succeeds "${@:2}" python3 -c "$APP" "$1"
    [ "$output" = 12 ]
    logged 1 "$1 -> $TOOLKIT/libcudart.so.12 *"
}

# opens_cudart LAUNCHER...: the same for red_hat's /opener.
opens_cudart() {
    succeeds "$@" /opener open libcudart.so.12
    contains "$output" "libcudart.so.12: $TOOLKIT/libcudart.so.12"
    logged 1 "libcudart.so.12 -> $TOOLKIT/libcudart.so.12 *"
}

# runs_through_shell LAUNCHER...: LAUNCHER ends with the command, whose `run` serves a shell's child.
runs_through_shell() {
    loads_cudart libcudart.so.12 "$@" run
    succeeds "$@" run -- sh -c /opt/linked
    [ "$output" = 12 ]
    logged 1 "libcudart.so.12 -> $TOOLKIT/libcudart.so.12 *for linked)"
}

# runs_through_starter LAUNCHER...: the same for red_hat, where /starter stands in for the shell.
runs_through_starter() {
    opens_cudart "$@" run
    succeeds "$@" run -- /starter execv /opt/linked
    [ "$output" = 12 ]
}

add_rule() {
    printf '[libsite.so.1]\nuse = libcudart.so.12\n' >"$ROOT/etc/cudashim.d/site.conf"
}

# works_system_wide [LAUNCHER...]: the bare preload, the command and a rule in /etc, which stays.
works_system_wide() {
    local launcher=("${@:-on_machine}")
    fails_with "cannot open shared object file" "${launcher[@]}" python3 -c "$APP" libcudart.so.12
    loads_cudart libcudart.so.12 "${launcher[@]}" env LD_PRELOAD=libcudashim.so
    runs_through_shell "${launcher[@]}" cudashim
    add_rule
    loads_cudart libsite.so.1 "${launcher[@]}" env LD_PRELOAD=libcudashim.so
}

# setuid_id [NAME=VALUE...]: a setuid program, run by nobody. Under bwrap the bit would be ignored.
setuid_id() {
    install --mode=4755 "$ROOT/usr/bin/id" "$ROOT/setuid-id"
    succeeds chroot --userspec=65534:65534 "$ROOT" env "$@" /setuid-id --user
    [ "$output" = 0 ]
}

# works_by_full_path: in LD_PRELOAD and in /etc/ld.so.preload, and setuid programs do not complain.
works_by_full_path() {
    [[ $(readlink "$ROOT$FULL_PATH") == ../* ]]
    loads_cudart libcudart.so.12 on_machine env LD_PRELOAD=$FULL_PATH
    loads_cudart libcudart.so.12 on_machine env LD_PRELOAD=$FULL_PATH cudashim run
    setuid_id LD_PRELOAD=libcudashim.so
    contains "$stderr" "cannot be preloaded"
    setuid_id LD_PRELOAD=$FULL_PATH
    [ "$stderr" = "" ]

    echo $FULL_PATH >"$ROOT/etc/ld.so.preload"
    loads_cudart libcudart.so.12 on_machine
    setuid_id
    [ "$stderr" = "" ]
    rm "$ROOT/etc/ld.so.preload"
}

# has_documents PREFIX
has_documents() {
    ls "$1"/share/man/man1/cudashim.1* "$1"/share/man/man5/cudashim.d.5*
    cmp "$1/share/doc/cudashim/example.conf" "$SOURCE/conf/example.conf"
    cmp "$1/share/bash-completion/completions/cudashim" "$SOURCE/packaging/cudashim.bash"
}

# needs_only_glibc FILE...
needs_only_glibc() {
    succeeds readelf --dynamic "$@"
    count_is $# '*NEEDED*libc.so.6*' <<<"$output"
    grep -vE '\[(libc\.so|libdl\.so|libpthread\.so|ld-linux)' <<<"$output" | count_is 0 '*@(NEEDED|PATH)*'
}

# binds_lazily FILE
binds_lazily() {
    succeeds readelf --dynamic "$1"
    [[ $output == *NODELETE* && $output != *NOW* ]]
}
