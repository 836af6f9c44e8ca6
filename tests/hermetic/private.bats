#!/usr/bin/env bats
# After a rescue, a load that would have worked without it still gets its own files.

# shellcheck source=tests/hermetic/fixtures/machine.bash
source "$BATS_TEST_DIRNAME/fixtures/machine.bash"

setup() {
    standin_setup
}

# A cuSPARSE 12 that stands in for 11 in /opt/needy.so, and two packages that have their own 11.
packages() {
    local name
    copies /opt/cuda/lib64 cusparse.so.12
    for name in a b; do
        library "$ROOT/opt/$name/lib/libcusparse.so.11" --exports cusparseScsr2dense
        library "$ROOT/opt/$name/module.so" --needs "$ROOT/opt/$name/lib/libcusparse.so.11" \
            --imports cusparseCreate,cusparseScsr2dense --runpath "\$ORIGIN/lib"
    done
    library "$ROOT/opt/needy.so" --needs "$ROOT/opt/a/lib/libcusparse.so.11" --imports cusparseCreate
}

@test "a later module keeps its own real copy, with any flags" {
    packages
    for mode in now lazy now,global lazy,deepbind; do
        undisturbed open /opt/needy.so mode "$mode" open /opt/a/module.so call call_cusparseCreate call call_cusparseScsr2dense
        prints "call_cusparseCreate: /opt/a/lib/libcusparse.so.11"
    done
}

@test "the rescued module keeps its substitute" {
    packages
    try open /opt/needy.so mode now,global open /opt/a/module.so open /opt/needy.so call call_cusparseCreate
    prints "call_cusparseCreate: /opt/cuda/lib64/libcusparse.so.12"
}

@test "a third module gets the second one's copy, as from glibc" {
    packages
    undisturbed open /opt/needy.so open /opt/a/module.so open /opt/b/module.so call call_cusparseCreate
    prints "call_cusparseCreate: /opt/a/lib/libcusparse.so.11"
}

@test "but its own if the second has been closed" {
    skip "a limit: a private copy stays loaded"
    packages
    undisturbed open /opt/needy.so open /opt/a/module.so close open /opt/b/module.so call call_cusparseCreate
}

@test "a copy that only a rescued module still holds does not displace another" {
    skip "a limit: a private copy stays loaded"
    copies /opt/cuda/lib64 cufft.so.11
    packages
    library "$ROOT/opt/a/needy.so" --needs "$ROOT/opt/a/lib/libcusparse.so.11" \
        --needs "$ROOT/opt/cuda/lib64/libcufft.so.11" --runpath "\$ORIGIN/lib"
    undisturbed open /opt/a/needy.so open /opt/a/module.so close open /opt/b/module.so call call_cusparseCreate
}

@test "dlsym on the later module's handle reaches its own copy" {
    skip "a limit: glibc searches a handle's dependencies by name"
    packages
    undisturbed open /opt/needy.so open /opt/a/module.so call cusparseCreate call cusparseScsr2dense
}

@test "a caller that opens its own copy by name gets it, and finds it again with RTLD_NOLOAD" {
    packages
    opener "$ROOT/opt/a/caller.so" --runpath "\$ORIGIN/lib"
    words=(open /opt/needy.so open /opt/a/caller.so via open libcusparse.so.11)
    undisturbed "${words[@]}" call cusparseCreate
    undisturbed "${words[@]}" mode noload open libcusparse.so.11 call cusparseCreate
}

@test "a copy that the program has loaded by path serves a module that has no search path" {
    packages
    library "$ROOT/opt/bare.so" --needs "$ROOT/opt/a/lib/libcusparse.so.11" --imports cusparseScsr2dense
    undisturbed open /opt/needy.so open /opt/b/lib/libcusparse.so.11 open /opt/bare.so call call_cusparseScsr2dense
}

@test "the later copy's siblings are its own too" {
    copies /opt/cuda/lib64 cublas.so.12
    library "$ROOT/opt/a/lib/libcublasLt.so.12"
    library "$ROOT/opt/a/lib/libcublas.so.12" --needs "$ROOT/opt/a/lib/libcublasLt.so.12" --imports cublasLtCreate
    library "$ROOT/opt/a/module.so" --needs "$ROOT/opt/a/lib/libcublas.so.12" --rpath "\$ORIGIN/lib" \
        --code 'const char *call_cublasLtCreate(void); const char *sibling(void) { return call_cublasLtCreate(); }'
    undisturbed open libcublas.so.12 open /opt/a/module.so call sibling
    prints "sibling: /opt/a/lib/libcublasLt.so.12"
}

@test "a library outside the catalog that a rescued module brought in displaces no other" {
    copies /opt/cuda/lib64 cufft.so.11
    for name in a b; do
        library "$ROOT/opt/$name/libomp.so.1" --version none --exports threads
    done
    library "$ROOT/opt/a/module.so" --needs "$ROOT/opt/a/libomp.so.1" --needs "$ROOT/opt/cuda/lib64/libcufft.so.11" --runpath "\$ORIGIN"
    library "$ROOT/opt/b/module.so" --needs "$ROOT/opt/b/libomp.so.1" --imports threads --runpath "\$ORIGIN"
    undisturbed open /opt/a/module.so open /opt/b/module.so call call_threads
}

@test "the later module's constructor runs once, after those of its own copies, and calls them" {
    packages
    library "$ROOT/opt/a/early.so" --needs "$ROOT/opt/a/lib/libcusparse.so.11" --runpath "\$ORIGIN/lib" --code '
        const char *cusparseCreate(void);
        static const char *seen;
        __attribute__((constructor)) static void look(void) { seen = cusparseCreate(); }
        const char *early(void) { return seen; }'
    try RAN="$T/ran" open /opt/needy.so open /opt/a/early.so call early
    prints "early: /opt/a/lib/libcusparse.so.11"
    [[ $(grep ^/opt/a/ ran) == $'/opt/a/lib/libcusparse.so.11\n/opt/a/early.so' ]]
}

@test "a later module that is opened globally, or by name, is so" {
    packages
    undisturbed open /opt/needy.so mode global open /opt/a/module.so gcall call_cusparseCreate gcall cusparseCreate
    undisturbed LD_LIBRARY_PATH=/opt/a open /opt/needy.so open module.so call call_cusparseCreate
    undisturbed open /opt/needy.so open /opt/a/module.so gcall cusparseScsr2dense
}

@test "a later module's own dlopen keeps its RUNPATH" {
    packages
    library "$ROOT/opt/a/lib/libplugin.so" --needs "$ROOT/opt/a/lib/libcusparse.so.11" --imports cusparseScsr2dense
    opener "$ROOT/opt/a/caller.so" --needs "$ROOT/opt/a/lib/libcusparse.so.11" --runpath "\$ORIGIN/lib"
    undisturbed open /opt/needy.so open /opt/a/caller.so via open libplugin.so call call_cusparseScsr2dense
}

@test "a rescue that is global is never mixed with a later copy, and the log says so" {
    packages
    library "$ROOT/opt/a/small.so" --needs "$ROOT/opt/a/lib/libcusparse.so.11" --imports cusparseCreate --runpath "\$ORIGIN/lib"
    try RAN="$T/ran" mode global open /opt/needy.so mode now open /opt/a/module.so open /opt/a/small.so call call_cusparseCreate
    prints "/opt/a/module.so failed" "call_cusparseCreate: /opt/cuda/lib64/libcusparse.so.12"
    logs "is loaded globally, and so takes the place of /opt/a/lib/libcusparse.so.11"
    [[ $(<ran) != */opt/a/lib/* ]]
}

@test "a module that would fail by itself shares what was rescued" {
    packages
    cp "$ROOT/opt/needy.so" "$ROOT/opt/second.so"
    try open /opt/needy.so open /opt/second.so call call_cusparseCreate
    prints "call_cusparseCreate: /opt/cuda/lib64/libcusparse.so.12"
    [[ ${#stderr_lines[@]} == 1 ]]
}
