#!/usr/bin/env bats
# The command finds what glibc finds. Each test really loads the files, without the shim.

# shellcheck source=tests/lib/wheels.bash
source "$BATS_TEST_DIRNAME/../lib/wheels.bash"

setup() {
    standin_setup
    library link/libfoo.so.1 --exports f
}

# agree [NAME=VALUE...] NAME
# `explain` names the file that dlopen takes, or both fail. Leaves that file, or nothing, in $taken.
agree() {
    local name=${*: -1} variables=("${@:1:$#-1}")
    taken=$(sandbox "${variables[@]}" "$OPENER" open "$name" | sed -n "s|^$name: ||p")
    echo "glibc takes: $taken"
    shim "${variables[@]}" explain --json "$name"
    json "(.path // \"\") == \"$taken\""
}

# everywhere DIR...: a copy of libfoo in each.
everywhere() {
    local dir
    for dir; do
        install -D link/libfoo.so.1 "$dir/libfoo.so.1"
    done
}

# The levels came with glibc 2.33, but RHEL 8's 2.28 has them too.
need_levels() {
    program asks --link -Wl,--require-defined=__x86_get_cpuid_feature_leaf 2>/dev/null ||
        skip "this glibc does not tell which levels it uses"
    everywhere probe/glibc-hwcaps/x86-64-v3
    sandbox LD_LIBRARY_PATH="$T/probe" "$OPENER" open libfoo.so.1 || skip "this glibc or processor has no x86-64-v3"
}

@test "\$PLATFORM and \$LIB in LD_LIBRARY_PATH" {
    everywhere p/{x86_64,haswell,xeon_phi,aarch64} l/{lib,lib64,lib/{x86_64,aarch64}-linux-gnu}
    for path in "p/\$PLATFORM" "p/\${PLATFORM}" "l/\$LIB" "l/\${LIB}/"; do
        agree LD_LIBRARY_PATH="$T/$path" libfoo.so.1
        [[ $taken ]]
    done
    agree LD_LIBRARY_PATH="$T/p/\$PLATFORM" GLIBC_TUNABLES=glibc.cpu.hwcaps=-AVX2 libfoo.so.1
    everywhere "\$LIBRARY"
    agree LD_LIBRARY_PATH="$T/\$LIBRARY" libfoo.so.1
    [[ $taken ]]
}

@test "\$PLATFORM and \$LIB in a RUNPATH, and in a name" {
    everywhere {lib,lib64,lib/{x86_64,aarch64}-linux-gnu}/{x86_64,haswell,xeon_phi,aarch64}
    library module.so --needs link/libfoo.so.1 --runpath "\$ORIGIN/\$LIB/\$PLATFORM"
    library link/by-path.so --soname "\$ORIGIN/\$LIB/\$PLATFORM/libfoo.so.1" --version none
    library by-path.so --needs link/by-path.so
    for module in module.so by-path.so; do
        agree "$T/$module"
        [[ $taken ]]
    done
    rm -r lib lib64
    agree "$T/module.so"
    [[ ! $taken ]]
}

@test "DF_1_NODEFLIB leaves out the system's directories, but not the rest of the cache" {
    everywhere "$ROOT/opt/foo"
    on_loader_path /opt/foo
    library cached.so --needs link/libfoo.so.1 --link -Wl,-z,nodefaultlib --link -nostdlib
    library system.so --link -lresolv --link -Wl,-z,nodefaultlib --link -nostdlib
    agree "$T/cached.so"
    [[ $taken ]]
    agree "$T/system.so"
    [[ ! $taken ]]
    check 1 system.so
}

@test "DF_1_NODEFLIB does not hide the C library, which is loaded already" {
    library module.so --link -Wl,-z,nodefaultlib
    agree "$T/module.so"
    [[ $taken ]]
    check 0 module.so
}

@test "nor what the program links" {
    library module.so --link -Wl,-z,nodefaultlib --link -lm
    opener app --link -lm
    run -0 sandbox ./app open "$T/module.so"
    shim explain --for app "$T/module.so"
    ((status == 0))
}

@test "DF_1_NODEFLIB holds for what its object opens" {
    opener libstrict.so --link -Wl,-z,nodefaultlib
    run -1 sandbox "$OPENER" open "$T/libstrict.so" via open libresolv.so.2
    shim explain --for libstrict.so libresolv.so.2
    ((status == 1))
    prints "libresolv.so.2 not found"
}

@test "DF_1_NOOPEN stops dlopen, of a dependency too, but not a program's start" {
    library libclosed.so --link -Wl,-z,nodlopen
    library module.so --needs libclosed.so --runpath "$T"
    program app --needs libclosed.so --runpath "$T"
    for name in libclosed.so module.so; do
        agree "$T/$name"
        [[ ! $taken ]]
    done
    sandbox ./app
    check 0 --strict app
}

@test "a library that only a program's start can load is not a fault of its directory" {
    library app/libclosed.so --link -Wl,-z,nodlopen
    program app/app --needs app/libclosed.so --runpath "$T/app"
    sandbox app/app
    check 0 --strict app
}

@test "DT_FILTER must load, and DT_AUXILIARY need not" {
    library filter.so --link -Wl,--filter=libfoo.so.1
    library auxiliary.so --link -Wl,--auxiliary=libfoo.so.1
    agree "$T/filter.so"
    [[ ! $taken ]]
    agree LD_LIBRARY_PATH="$T/link" "$T/filter.so"
    [[ $taken ]]
    agree "$T/auxiliary.so"
    [[ $taken ]]
}

@test "an executable stack is broken just where glibc refuses it, and the advice works" {
    library stack.so --link -Wl,-z,execstack
    library module.so --needs stack.so --runpath "$T"
    program app --needs stack.so --runpath "$T"
    check 0 app
    agree "$T/module.so"
    [[ ! $taken ]] || return 0
    check 1 --json module.so
    prints "executable stack"
    sandbox sh -ec "$(jq -r '.fix[]' <<<"$output"); '$OPENER' open ./module.so; '$CUDASHIM' check module.so"
}

@test "a program that has an executable stack itself can open such a library" {
    library libstack.so --link -Wl,-z,execstack
    opener host --link -Wl,-z,execstack
    sandbox ./host open "$T/libstack.so" || skip "this system has no executable stacks"
    shim explain --for host "$T/libstack.so"
    ((status == 0))
}

@test "a library that exists only for certain processors is not called missing" {
    need_levels
    everywhere dir/glibc-hwcaps/x86-64-v2 "$ROOT/opt/foo/glibc-hwcaps/x86-64-v2"
    agree LD_LIBRARY_PATH="$T/dir" libfoo.so.1
    [[ $taken ]]
    on_loader_path /opt/foo
    agree libfoo.so.1
    [[ $taken ]]
}

@test "the subdirectories that glibc searched before 2.37" {
    everywhere dir/tls
    agree LD_LIBRARY_PATH="$T/dir" libfoo.so.1
}

@test "a cache in each format, with names that sort by their numbers" {
    for name in libfoo.so.{1,9,10} libfoo2.so libfoo-x.so; do
        library "$ROOT/opt/foo/$name"
    done
    on_loader_path /opt/foo
    for format in old compat new; do
        sandbox ldconfig -X -c "$format"
        for name in libfoo.so.{9,10} libfoo2.so libfoo-x.so; do
            agree "$name"
            [[ $taken ]]
        done
    done
    truncate -s 60 "$ROOT/etc/ld.so.cache"
    agree libfoo.so.9
    [[ ! $taken ]]
}

@test "a module is rescued in a RUNPATH directory that glibc has written off as missing" {
    library "$CUDA/libcufft.so.11"
    library later/libmodule.so --needs "$CUDA/libcufft.so.11" --imports cufftCreate
    opener app --runpath "$T:$T/lib"
    UNPREDICTABLE=1 OPENER=$T/app STATUS=0 try open libmodule.so sh "mv later lib" open libmodule.so call call_cufftCreate
    prints "libmodule.so failed" "call_cufftCreate: /usr/local/cuda/lib64/libcufft.so.11"
}
