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
    packages
    undisturbed open /opt/needy.so open /opt/a/module.so close open /opt/b/module.so call call_cusparseCreate
}

@test "a copy that only a rescued module still holds does not displace another" {
    copies /opt/cuda/lib64 cufft.so.11
    packages
    library "$ROOT/opt/a/needy.so" --needs "$ROOT/opt/a/lib/libcusparse.so.11" \
        --needs "$ROOT/opt/cuda/lib64/libcufft.so.11" --runpath "\$ORIGIN/lib"
    undisturbed open /opt/a/needy.so open /opt/a/module.so close open /opt/b/module.so call call_cusparseCreate
}

@test "a copy that the program loaded first displaces no other once only a rescue holds it" {
    copies /opt/cuda/lib64 cufft.so.11
    packages
    library "$ROOT/opt/a/needy.so" --needs "$ROOT/opt/a/lib/libcusparse.so.11" \
        --needs "$ROOT/opt/cuda/lib64/libcufft.so.11" --runpath "\$ORIGIN/lib"
    words=(open /opt/a/module.so keep open /opt/a/needy.so)
    undisturbed "${words[@]}" open /opt/b/module.so call call_cusparseCreate
    undisturbed "${words[@]}" kept close open /opt/b/module.so call call_cusparseCreate
    undisturbed open /opt/a/lib/libcusparse.so.11 open /opt/a/needy.so open /opt/b/module.so call call_cusparseCreate
    undisturbed open /opt/a/lib/libcusparse.so.11 "${words[@]}" kept close open /opt/b/module.so call call_cusparseCreate
    WAY=absent try LD_PRELOAD="$SHIM /opt/a/lib/libcusparse.so.11" "${words[@]}" kept close open /opt/b/module.so call call_cusparseCreate
    prints "call_cusparseCreate: /opt/a/lib/libcusparse.so.11"
}

@test "dlsym on the later module's handle reaches its own copy, and nothing of the earlier one" {
    packages
    library "$ROOT/opt/cuda/lib64/libcusparse.so.12" --exports cusparseNewer
    undisturbed open /opt/needy.so open /opt/a/module.so call cusparseCreate call cusparseScsr2dense call cusparseNewer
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

@test "a sibling that the program has loaded by path serves its own copy" {
    copies /opt/cuda/lib64 cublas.so.12
    library "$ROOT/opt/b/libcublasLt.so.12"
    library "$ROOT/opt/a/lib/libcublas.so.12" --needs "$ROOT/opt/b/libcublasLt.so.12" --imports cublasLtCreate
    library "$ROOT/opt/a/module.so" --needs "$ROOT/opt/a/lib/libcublas.so.12" --runpath "\$ORIGIN/lib"
    undisturbed open libcublas.so.12 open /opt/b/libcublasLt.so.12 open /opt/a/module.so call call_cublasLtCreate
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

@test "a later module keeps its own copy after a global rescue, and so does a third" {
    packages
    for mode in now lazy now,global lazy,global now,deepbind; do
        words=(mode global open /opt/needy.so mode "$mode" open /opt/a/module.so)
        undisturbed "${words[@]}" call call_cusparseCreate call call_cusparseScsr2dense call cusparseCreate
        undisturbed "${words[@]}" open /opt/b/module.so call call_cusparseCreate
        undisturbed "${words[@]}" close open /opt/b/module.so call call_cusparseCreate
    done
}

@test "past a global rescue, the executable and other global objects still come first" {
    packages
    library "$ROOT/opt/first.so" --version none --exports second,third
    library "$ROOT/opt/a/lib/libbelow.so" --version none --exports first,second,fourth
    library "$ROOT/opt/a/wide.so" --needs "$ROOT/opt/a/lib/libcusparse.so.11" --needs "$ROOT/opt/a/lib/libbelow.so" \
        --imports cusparseCreate,first,second,third,fourth --runpath "\$ORIGIN/lib"
    library "$ROOT/opt/local.so" --version none --exports fourth
    opener app --link -rdynamic --code 'const char *first(void) { return "executable"; }'
    OPENER=$T/app undisturbed open /opt/local.so mode global open /opt/needy.so open /opt/first.so mode now \
        open /opt/a/wide.so call call_cusparseCreate call call_first call call_second call call_third call call_fourth
    prints "call_first: executable" "call_second: /opt/first.so" "call_fourth: /opt/a/lib/libbelow.so"
}

@test "past a global rescue, data is shared with any kind of executable" {
    ! cross_compiling || skip "the loader is this machine's"
    packages
    library "$ROOT/opt/a/data.so" --needs "$ROOT/opt/a/lib/libcusparse.so.11" --runpath "\$ORIGIN/lib" \
        --imports cusparseCreate --code 'extern int optind; const char *copied(void) { return optind == 7 ? "7" : "stale"; }'
    for option in -pie -no-pie; do
        opener app --link "$option" --link -fPIE --code 'extern int optind; __attribute__((constructor)) void set(void) { optind = 7; }'
        words=(mode global open /opt/needy.so mode now open /opt/a/data.so call copied call call_cusparseCreate)
        OPENER=$T/app undisturbed "${words[@]}"
        prints "copied: 7"
        OPENER=$(readelf -l app | sed -n 's/.*interpreter: \(.*\)]/\1/p') try ./app "${words[@]}"
        prints "copied: 7" "call_cusparseCreate: /opt/a/lib/libcusparse.so.11"
    done
}

@test "past a global rescue, constructors and a copy's calls to itself reach that copy" {
    packages
    library "$ROOT/opt/a/lib/libcusparse.so.11" --code '
        const char *cusparseCreate(void);
        const char *inner(void) { return cusparseCreate(); }'
    library "$ROOT/opt/a/early.so" --needs "$ROOT/opt/a/lib/libcusparse.so.11" --runpath "\$ORIGIN/lib" --code '
        const char *cusparseCreate(void);
        static const char *seen;
        __attribute__((constructor)) static void look(void) { seen = cusparseCreate(); }
        const char *early(void) { return seen; }'
    undisturbed mode global open /opt/needy.so mode lazy open /opt/a/early.so call early call inner
}

@test "a lazy module with an import that nothing defines keeps its own copy too" {
    packages
    library "$ROOT/opt/a/loose.so" --needs "$ROOT/opt/a/lib/libcusparse.so.11" --imports cusparseCreate,never \
        --runpath "\$ORIGIN/lib" --link -Wl,-z,lazy
    for mode in now global; do
        undisturbed mode $mode open /opt/needy.so mode lazy open /opt/a/loose.so call call_cusparseCreate
    done
}

@test "a global substitute does not capture a module that was linked without symbol versions" {
    packages
    library "$ROOT/opt/a/lib/libown.so" --version none --exports cusparseCreate
    library "$ROOT/opt/a/static.so" --needs "$ROOT/opt/a/lib/libown.so" --imports cusparseCreate --runpath "\$ORIGIN/lib"
    undisturbed mode global open /opt/needy.so mode now open /opt/a/static.so call call_cusparseCreate
}

@test "a module that was rescued lazily keeps its substitute when another copy becomes global" {
    packages
    cp "$ROOT/opt/needy.so" "$ROOT/opt/second.so"
    for module in needy second; do
        try mode lazy open /opt/needy.so open /opt/second.so mode lazy,global open /opt/a/module.so \
            mode lazy open /opt/$module.so call call_cusparseCreate
        prints "call_cusparseCreate: /opt/cuda/lib64/libcusparse.so.12"
    done
}

@test "a later copy that has no soname, or another, is kept too" {
    copies /opt/cuda/lib64 cufft.so.11
    for soname in "" libother.so; do
        for name in a b; do
            library "$ROOT/opt/$name/libhelper.so" --version none --exports help
        done
        library "$ROOT/opt/a/module.so" --needs "$ROOT/opt/a/libhelper.so" --needs "$ROOT/opt/cuda/lib64/libcufft.so.11" --runpath "\$ORIGIN"
        library "$ROOT/opt/b/module.so" --needs "$ROOT/opt/b/libhelper.so" --imports help --runpath "\$ORIGIN"
        for name in a b; do
            code="const char *help(void) { return \"$name\"; }" \
                standin_compile "$ROOT/opt/$name/libhelper.so" -shared ${soname:+"-Wl,-soname,$soname"}
        done
        undisturbed open /opt/a/module.so open /opt/b/module.so call call_help call help
    done
}

@test "a later copy finds a library without a soname through its module's RPATH" {
    packages
    code='const char *help(void) { return "helped"; }' standin_compile "$ROOT/opt/a/lib/libhelper.so" -shared
    library "$ROOT/opt/a/lib/libcusparse.so.11" --link "-L$ROOT/opt/a/lib" --link -lhelper --imports help
    library "$ROOT/opt/a/module.so" --needs "$ROOT/opt/a/lib/libcusparse.so.11" --imports cusparseCreate --rpath "\$ORIGIN/lib"
    undisturbed open /opt/needy.so open /opt/a/module.so call call_cusparseCreate call call_help
    prints "call_help: helped"
}

@test "if a later copy cannot be loaded before its module, the log says so" {
    packages
    library "$ROOT/opt/a/lib/libcusparse.so.11" --code 'extern int above; int *below = &above;'
    library "$ROOT/opt/a/module.so" --needs "$ROOT/opt/a/lib/libcusparse.so.11" --code 'int above;' --runpath "\$ORIGIN/lib"
    STATUS=0 try open /opt/needy.so open /opt/a/module.so
    logs "/opt/a/module.so cannot be given its own libraries: " "undefined symbol: above"
}

@test "a rescued library and a later copy each open their own parts" {
    local dir
    for dir in /opt/cuda/lib64 /opt/a/lib; do
        opener "$ROOT$dir/libcudnn.so.9" --runpath "\$ORIGIN" \
            --code "$(sed -n '/^\[libcudnn\]/,/^$/s/^symbols = //p' "$SOURCE/conf/catalog.ini" | sed 's/\w\+/void &(void) {}/g; s/,//g')"
        copies $dir cudnn_{graph,ops,cnn,adv,heuristic,engines_precompiled,engines_runtime_compiled}.so.9
        library "$ROOT$dir/libcudnn_ops.so.9" --exports which
    done
    own=(self open /opt/a/lib/libcudnn.so.9 via open libcudnn_ops.so.9 call which)
    rescued=(kept via open libcudnn_ops.so.9 call which)
    try open libcudnn.so.9 keep "${rescued[@]}" "${own[@]}"
    [[ ${lines[-1]} == "which: /opt/a/lib/libcudnn_ops.so.9" ]]
    try open libcudnn.so.9 keep "${own[@]}" "${rescued[@]}"
    [[ ${lines[-1]} == "which: /opt/cuda/lib64/libcudnn_ops.so.9" ]]
}

@test "what a host would have loaded by itself after the failure serves later modules" {
    venv
    wheel 12 cuda_runtime cudart.so.12
    library "$ROOT$SITE/torch/lib/libtorch_global_deps.so" --needs "$ROOT$WHEEL/libcudart.so.12"
    copies /opt/a/lib cudart.so.12
    library "$ROOT/opt/a/module.so" --needs "$ROOT/opt/a/lib/libcudart.so.12" --imports cudaMalloc --runpath "\$ORIGIN/lib"
    try mode global open "$SITE/torch/lib/libtorch_global_deps.so" mode now open /opt/a/module.so call call_cudaMalloc
    prints "call_cudaMalloc: $WHEEL/libcudart.so.12"
}

@test "a module that would fail by itself shares what was rescued" {
    packages
    cp "$ROOT/opt/needy.so" "$ROOT/opt/second.so"
    try open /opt/needy.so open /opt/second.so call call_cusparseCreate
    prints "call_cusparseCreate: /opt/cuda/lib64/libcusparse.so.12"
    [[ ${#stderr_lines[@]} == 1 ]]
}
