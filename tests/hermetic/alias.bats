#!/usr/bin/env bats
# Aliases: every good function is reachable, and no changed one.

# shellcheck source=tests/lib/standin.bash
source "$BATS_TEST_DIRNAME/../lib/standin.bash"

setup() {
    standin_setup
}

# cudart 12 to build against and cudart 13 to run on, with the rule that allows it.
cudart() {
    library old/libcudart.so.12 --exports cudaMemAdvise,cudaThreadExit
    library "$CUDA/libcudart.so.13" --exports cudaMemAdvise "$@"
    rules <<<$'[libcudart.so.12]\nuse = libcudart.so.13'
    NEW=/usr/local/cuda/lib64/libcudart.so.13
}

stopped_at_guard() {
    [[ $output != *"cudaMemAdvise: /"* ]]
    logs "cudaMemAdvise of libcudart.so.12 was called"
}

@test "linked imports work, bound lazily or now" {
    library old/libcublas.so.11
    library "$CUDA/libcublas.so.13"
    for binding in lazy now; do
        library module.so --needs old/libcublas.so.11 --imports cublasCreate_v2 --link "-Wl,-z,$binding"
        try mode "$binding" open "$T/module.so" call call_cublasCreate_v2
        prints "call_cublasCreate_v2: /usr/local/cuda/lib64/libcublas.so.13"
    done
}

@test "dlsym and dlvsym work, and a removed function is absent" {
    cudart
    try open libcudart.so.12 call cudaMalloc vcall cudaRuntimeGetVersion libcudart.so.12 call cudaThreadExit
    loads libcudart.so.12 alias
    prints "cudaMalloc: $NEW" "cudaRuntimeGetVersion: $NEW" "cudaThreadExit: absent"
}

@test "arguments and results pass through unchanged" {
    sum='double cublasSum(int a, int b, int c, int d, int e, int f, int g, int h, int i, double x)
        { return a + 2 * b + 3 * c + 4 * d + 5 * e + 6 * f + 7 * g + 8 * h + 9 * i + x; }'
    library old/libcublas.so.12 --code "$sum"
    library "$CUDA/libcublas.so.13" --code "$sum"
    library module.so --needs old/libcublas.so.12 --code "${sum%%\{*};
        const char *test(void) { return cublasSum(1, 2, 3, 4, 5, 6, 7, 8, 9, .5) == 285.5 ? \"right\" : \"wrong\"; }"
    try open "$T/module.so" call test
    prints "test: right"
}

@test "a known import that changed or was removed refuses the load, and is named" {
    cudart
    library changed.so --needs old/libcudart.so.12 --imports cudaMemAdvise
    library removed.so --needs old/libcudart.so.12 --imports cudaThreadExit
    try RAN="$T/ran" mode lazy open "$T/changed.so" open "$T/removed.so"
    refuses "$T/changed.so"
    refuses "$T/removed.so"
    [[ ! -e ran ]]
    logs "has changed cudaMemAdvise, which changed.so imports" "lacks cudaThreadExit"
}

@test "a caller that uses dlvsym finds the version that it names, though nothing needs a guard" {
    library "$ROOT/opt/cuda/lib64/libcublas.so.13"
    program app --link -ldl --link -D_GNU_SOURCE --imports work --code '
        #include <dlfcn.h>
        const char *work(void) {
            const char *(*create)(void) = dlvsym(dlopen("libcublas.so.12", RTLD_NOW), "cublasCreate_v2", "libcublas.so.12");
            return create ? create() : "absent";
        }'
    run -0 --separate-stderr shimmed ./app
    [[ $output == */libcublas.so.13 ]]
}

@test "a changed function is a guard for dlsym, by handle or globally" {
    cudart
    STATUS=127 try open libcudart.so.12 close open libcudart.so.12 call cudaMemAdvise
    stopped_at_guard
    STATUS=127 try mode global open libcudart.so.12 gcall cudaMemAdvise
    stopped_at_guard
    library module.so --needs old/libcudart.so.12 --imports cudaMalloc
    STATUS=127 try mode now open "$T/module.so" call cudaMemAdvise
    stopped_at_guard
    try open libcudart.so.12 vcall cudaMemAdvise libcudart.so.12
    prints "cudaMemAdvise: absent"
}

@test "a module that comes after the alias cannot reach a changed function either" {
    cudart
    library changed.so --needs old/libcudart.so.12 --imports cudaMemAdvise --link -Wl,-z,lazy
    try open libcudart.so.12 open "$T/changed.so"
    prints "changed.so failed"
    STATUS=127 try mode lazy open libcudart.so.12 open "$T/changed.so" call call_cudaMemAdvise
    [[ $output != *"cudaMemAdvise: /"* ]]
    logs cudaMemAdvise
}

@test "a target without versions is reached directly, and guarded all the same" {
    cudart --version none
    library module.so --needs old/libcudart.so.12 --imports cudaMalloc
    library changed.so --needs old/libcudart.so.12 --imports cudaMemAdvise
    STATUS=127 try open "$T/module.so" call call_cudaMalloc open "$T/changed.so" call call_cudaMemAdvise
    prints "call_cudaMalloc: $NEW"
    stopped_at_guard
}

@test "code built for the target keeps its own functions beside the alias" {
    cudart
    library native.so --needs "$CUDA/libcudart.so.13" --imports cudaMemAdvise
    try mode global open libcudart.so.12 open "$T/native.so" call call_cudaMemAdvise
    prints "call_cudaMemAdvise: $NEW"
}

@test "an unversioned name that means the old major is guarded too" {
    cudart
    opener app --string libcudart.so.12
    STATUS=127 OPENER=$T/app try mode now open libcudart.so call cudaMemAdvise
    stopped_at_guard
}

@test "a rule for an older major is guarded as well" {
    library "$CUDA/libcudart.so.12" --exports cudaMemAdvise
    rules <<<$'[libcudart.so.13]\nuse = libcudart.so.12'
    STATUS=127 try mode now open libcudart.so.13 call cudaMalloc call cudaMemAdvise
    prints "cudaMalloc: /usr/local/cuda/lib64/libcudart.so.12"
    logs unchecked
}

# cublaslt PATH [OPTION VALUE]...: its function returns 0, having stored the attribute that it got.
cublaslt() {
    library "$@" --code 'int cublasLtMatmulPreferenceSetAttribute(int *got, int attribute) { *got = attribute; return 0; }'
}

# Each of `test`'s calls prints the status, and what the library got.
SETS_ATTRIBUTES='int sprintf(char *, const char *, ...);
    const char *test(void) {
        static char text[99];
        char *end = text;
        for (int attribute = 12; attribute <= 14; attribute++) {
            int got = -1, status = SET(&got, attribute);
            end += sprintf(end, "%d/%d ", status, got);
        }
        return text;
    }'

@test "only the argument value that changed is refused, with a status" {
    cublaslt old/libcublasLt.so.11
    cublaslt "$CUDA/libcublasLt.so.13"
    library module.so --needs old/libcublasLt.so.11 --code "int cublasLtMatmulPreferenceSetAttribute(int *, int);
        ${SETS_ATTRIBUTES/SET/cublasLtMatmulPreferenceSetAttribute}"
    try open "$T/module.so" call test
    prints "test: 0/12 15/-1 0/14 "
}

@test "that holds through the handle of a sibling, which stays the real library for the rest" {
    cublaslt "$CUDA/libcublasLt.so.13"
    library "$CUDA/libcublas.so.13" --needs "$CUDA/libcublasLt.so.13" --runpath "\$ORIGIN"
    library old/libcublas.so.11
    library module.so --needs old/libcublas.so.11 --imports cublasCreate_v2
    library user.so --link -ldl --code "void *dlopen(const char *, int), *dlsym(void *, const char *);
        ${SETS_ATTRIBUTES/SET/((int (*)(int *, int))dlsym(dlopen(\"libcublas.so.11\", 2), \"cublasLtMatmulPreferenceSetAttribute\"))}"
    try open libcublas.so.11 call cublasGetProperty open "$T/user.so" call test
    loads libcublas.so.11 alias
    prints "cublasGetProperty: /usr/local/cuda/lib64/libcublas.so.13" "test: 0/12 15/-1 0/14 "
    try open "$T/module.so" call call_cublasCreate_v2 open "$T/user.so" call test
    prints "call_cublasCreate_v2: /usr/local/cuda/lib64/libcublas.so.13" "test: 0/12 15/-1 0/14 "
}

@test "a function that cannot be passed on, for want of a version, is guarded whole" {
    cublaslt "$CUDA/libcublasLt.so.13" --version none
    STATUS=127 try open libcublasLt.so.11 call cublasLtMatmulPreferenceSetAttribute
    logs "cublasLtMatmulPreferenceSetAttribute of libcublasLt.so.11 was called"
}

@test "data cannot stand under another version" {
    library old/libcublas.so.12 --code 'int cublasTable;'
    library "$CUDA/libcublas.so.13" --code 'int cublasTable;'
    library module.so --needs old/libcublas.so.12 --code 'extern int cublasTable; int get(void) { return cublasTable; }'
    try open "$T/module.so"
    refuses "$T/module.so"
    logs cublasTable
}

@test "aliases made one after another stay apart, and leave no descriptor or executable stack" {
    for name in cublas.so.12:cublas.so.13:cublasCreate_v2 cufft.so.11:cufft.so.12:cufftGetVersion \
        cusolver.so.11:cusolver.so.12:cusolverDnCreate; do
        IFS=: read -r old new function <<<"$name"
        library "old/lib$old"
        library "$CUDA/lib$new"
        library "$function.so" --needs "old/lib$old" --imports "$function"
        words+=(open "$T/$function.so" call "call_$function")
    done
    try "${words[@]}" sh "! ls -l /proc/\$PPID/fd | grep -e memfd -e /proc/ && ! grep 'rwx.*stack' /proc/\$PPID/maps"
    [[ $status == 0 ]]
    prints "call_cublasCreate_v2: /usr/local/cuda/lib64/libcublas.so.13" \
        "call_cufftGetVersion: /usr/local/cuda/lib64/libcufft.so.12" \
        "call_cusolverDnCreate: /usr/local/cuda/lib64/libcusolver.so.12"
}

@test "without /proc the refusal says so, and what needs no alias still works" {
    library old/libcublas.so.12
    library "$CUDA/libcublas.so.13"
    library "$CUDA/libcufft.so.11"
    library module.so --needs "$CUDA/libcufft.so.11" --needs old/libcublas.so.12
    SANDBOX_ARGS=(--tmpfs /proc)
    UNPREDICTABLE=1 try RAN="$T/ran" open "$T/module.so"
    refuses "$T/module.so"
    [[ ! -e ran ]]
    logs "needs an alias, which cannot be made: /proc is not mounted"
    try open libcufft.so.11 open libcublas.so.12 close
    loads libcufft.so.11 /usr/local/cuda/lib64/libcufft.so.11
    loads libcublas.so.12 /usr/local/cuda/lib64/libcublas.so.13
}

@test "between majors that the table has not compared, the guards of those that it has are inferred" {
    library "$CUDA/libcudart.so.14" --exports cudaMemAdvise
    rules <<<$'[libcudart.so.12]\nuse = libcudart.so.14'
    STATUS=127 try open libcudart.so.12 call cudaMalloc call cudaMemAdvise
    prints "cudaMalloc: /usr/local/cuda/lib64/libcudart.so.14"
    logs unchecked
    stopped_at_guard
}

@test "so are its refusals of a value, and its never" {
    cublaslt "$CUDA/libcublasLt.so.14"
    cublaslt old/libcublasLt.so.11
    library module.so --needs old/libcublasLt.so.11 --code "int cublasLtMatmulPreferenceSetAttribute(int *, int);
        ${SETS_ATTRIBUTES/SET/cublasLtMatmulPreferenceSetAttribute}"
    library "$CUDA/libcudnn.so.10"
    rules <<<$'[libcublasLt.so.11]\nuse = libcublasLt.so.14\n[libcudnn.so.8]\nuse = libcudnn.so.10'
    try open "$T/module.so" call test open libcudnn.so.8
    prints "test: 0/12 15/-1 0/14 " "libcudnn.so.8 failed"
    logs "incompatible ABI"
}

@test "a target that has the caller's symbol version gets an alias for its guards alone" {
    cudart --version libcudart.so.12
    library module.so --needs old/libcudart.so.12 --imports cudaMalloc
    STATUS=127 try open "$T/module.so" call call_cudaMalloc call cudaMemAdvise
    prints "call_cudaMalloc: $NEW"
    stopped_at_guard
}

@test "an import without a version of a changed or removed function refuses the load too" {
    cudart
    library plain/libcudart.so.12 --version none --exports cudaMemAdvise,cudaThreadExit
    for function in cudaMemAdvise cudaThreadExit; do
        library module.so --needs plain/libcudart.so.12 --imports "cudaMalloc,$function"
        try open "$T/module.so"
        refuses "$T/module.so"
        logs "$function, which module.so imports"
    done
    library module.so --needs plain/libcudart.so.12 --imports cudaMalloc
    try open "$T/module.so" call call_cudaMalloc
    prints "call_cudaMalloc: $NEW"
}

@test "nor does such an import reach a changed function through an alias that is loaded already" {
    cudart
    library plain/libcudart.so.12 --version none --exports cudaMemAdvise
    library module.so --needs plain/libcudart.so.12 --imports cudaMemAdvise
    run --separate-stderr shimmed sh -c '"$@"; exit 0' - "$OPENER" open libcudart.so.12 open "$T/module.so" call call_cudaMemAdvise
    loads libcudart.so.12 alias
    [[ $output != *"cudaMemAdvise: /"* ]]
    logs cudaMemAdvise
}

@test "cudaGetDriverEntryPoint, whose prototype is the same in 12 and 13, is guarded" {
    cudart --exports cudaGetDriverEntryPoint
    STATUS=127 try open libcudart.so.12 call cudaGetDriverEntryPoint
    logs "cudaGetDriverEntryPoint of libcudart.so.12 was called"
}
