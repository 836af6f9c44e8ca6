#!/usr/bin/env bats
# Without anything to rescue, a program cannot tell that the shim is there.

# shellcheck source=tests/lib/standin.bash
source "$BATS_TEST_DIRNAME/../lib/standin.bash"

setup() {
    standin_setup
}

# alike [NAME=VALUE...] CMD...: the output, errors and status are the same with the shim.
alike() {
    local without with
    without=$(sandbox OPENER_ERRNO=1 "$@" 2>&1 || echo "status $?")
    with=$(shimmed OPENER_ERRNO=1 "$@" 2>&1 || echo "status $?")
    diff <(echo "$without") <(echo "$with")
    output=$without
}

@test "the shim needs only glibc, and exports only what it must" {
    needed=$(readelf -dW "$SHIM" | sed -n 's/.*NEEDED.*\[\(.*\)\]/\1/p' | grep -v -e '^lib\(c\|dl\)\.so' -e '^ld-linux' || true)
    [[ -z $needed ]]
    exports=$(readelf --dyn-syms -W "$SHIM" | awk '$5 == "GLOBAL" && $7 != "UND" {print $NF}' | LC_ALL=C sort | xargs)
    [[ $exports == "PyInit_cudashim_enable __asan_default_options cudashim_enable cudashim_load cudashim_locked dlopen" ]]
    [[ $(readelf -lW "$SHIM" | grep GNU_STACK) != *RWE* ]]
}

@test "the caller's RUNPATH, inherited RPATH and \$ORIGIN all still count" {
    library private/libown.so
    opener pkg/librunpath.so --runpath "\$ORIGIN/../private"
    opener pkg/libplain.so
    library pkg/libparent.so --needs pkg/libplain.so --rpath "\$ORIGIN:$T/private"
    for caller in librunpath.so libparent.so; do
        alike "$OPENER" open "$T/pkg/$caller" via open libown.so open "\$ORIGIN/../private/libown.so"
        [[ $output != *failed* ]]
    done
}

@test "a caller with a RUNPATH does not gain the executable's RPATH" {
    library private/libown.so
    opener app --rpath "$T/private"
    opener libcaller.so --runpath /nowhere
    alike "$T/app" open "$T/libcaller.so" via open libown.so
    prints "libown.so failed"
}

@test "odd requests get glibc's own answer" {
    mkdir dir && echo text >text.so
    alike "$OPENER" open "" open . open / open dir/ open ./text.so open "a:b" open "$(printf 'x%.0s' {1..5000})" \
        open "\$LIB/x" open "\$ORIGIN" open libc.so.6 mode noload open libm.so.6 open libnone.so
    prints "libc.so.6: /"
}

@test "a seeded comparison of layouts, callers and flags finds no difference" {
    RANDOM=${SEED:-1}
    names=(libfoo.so.1 libcufft.so.11 libbar.so)
    dirs=(a b c cached)
    subdirs=("" "" "" "" "" /glibc-hwcaps/x86-64-v2 /tls /x86_64 /aarch64)
    flags=(now lazy "now,global" "lazy,nodelete" "now,deepbind" "lazy,noload")
    for name in "${names[@]}"; do library "made/$name"; done
    library made/user/libbar.so --needs made/libfoo.so.1
    opener run/libcaller.so --runpath "\$ORIGIN/../w/a:$T/w/b"
    opener rpath/libcaller.so --rpath "$T/w/b:\$ORIGIN/../w/c"
    opener plain/libcaller.so
    library heir/libcaller.so --soname libheir.so --needs plain/libcaller.so --rpath "$T/plain:$T/w/a"
    opener bin/runpath --runpath "\$ORIGIN/../w/c"
    opener bin/rpath --rpath "$T/w/a:$T/w/c"
    programs=("$OPENER" "$T/bin/runpath" "$T/bin/rpath")
    callers=("" run rpath plain heir)
    paths=("" "$T/w/b" "$T/w/c:$T/w/a" "w/a" ":$T/w/missing")
    mkdir -p "$ROOT/etc" && echo "$T/w/cached" >"$ROOT/etc/ld.so.conf"
    worked=0

    for ((layout = 0; layout < ${LAYOUTS:-8}; layout++)); do
        rm -rf w
        for _ in {1..9}; do
            name=${names[RANDOM % 3]} dir=w/${dirs[RANDOM % 4]}${subdirs[RANDOM % ${#subdirs[@]}]}
            mkdir -p "$dir"
            if [[ $name == libbar.so ]] && ((RANDOM % 2)); then cp made/user/libbar.so "$dir"; else cp "made/$name" "$dir"; fi
        done
        sandbox ldconfig -X 2>/dev/null
        for _ in {1..10}; do
            words=() caller=${callers[RANDOM % 5]} environment=(LD_LIBRARY_PATH="${paths[RANDOM % 5]}" "${programs[RANDOM % 3]}")
            [[ -z $caller ]] || words=(open "$T/$caller/libcaller.so" via)
            for _ in {1..6}; do
                name=${names[RANDOM % 3]}
                ((RANDOM % 4)) || name=\$ORIGIN/../w/${dirs[RANDOM % 4]}/$name
                words+=(mode "${flags[RANDOM % 6]}" open "$name")
                ((RANDOM % 2)) || words+=(close)
            done
            # A CUDA library that the program cannot see is the shim's to rescue.
            if [[ $(sandbox "${environment[@]}" "${words[@]}" || true) == *$'libcufft.so.11 failed: lib'* ]]; then
                words=("${words[@]//libcufft.so.11/libfoo.so.1}")
            fi
            echo "layout $layout: ${environment[*]} ${words[*]}"
            alike "${environment[@]}" "${words[@]}"
            worked=$((worked + $(grep -c "^[^/].*: .*w/" <<<"$output" || true)))
        done
    done
    ((worked > 50))
}
