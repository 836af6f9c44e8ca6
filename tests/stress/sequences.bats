# Harmlessness to whole programs, on random machines: see fixtures/sequences.py.
# STRESS_SEED and STRESS_PROGRAMS choose which and how many.

load common

# copy SONAME [OPTION VALUE]...: each copy that is made of it gets its own label.
copy() {
    library "$POOL/pool/$1" --label "$(printf '@%.0s' {1..48})" --runpath "\$ORIGIN" "${@:2}"
}

# module NAME [SONAME FUNCTIONS]...: it looks for them in lib/ beside itself.
module() {
    local name=$1 options=() i
    for ((i = 2; i < $#; i += 2)); do
        options+=(--needs "$POOL/pool/${!i}" --imports "${*:i+1:1}")
    done
    library "$POOL/modules/$name.so" --runpath "\$ORIGIN/lib" "${options[@]}"
}

fill_pool() {
    local major blas=cublasCreate_v2,cublasSibling
    for major in 11 12 13; do
        copy "libcublasLt.so.$major"
        copy "libcublas.so.$major" --needs "$POOL/pool/libcublasLt.so.$major" \
            --code 'const char *cublasLtCreate(void); const char *cublasSibling(void) { return cublasLtCreate(); }'
    done
    for major in 11 12; do
        copy "libcufft.so.$major"
        copy "libcusparse.so.$major"
    done
    copy libplain.so.1 --version none --exports plain
    copy libmiddle.so.1 --version none --exports middle --needs "$POOL/pool/libcufft.so.11" \
        --code 'const char *cufftCreate(void); const char *middleBelow(void) { return cufftCreate(); }'
    module blas11 libcublas.so.11 $blas
    module blas12 libcublas.so.12 $blas libplain.so.1 plain
    module blas13 libcublas.so.13 $blas libcufft.so.12 cufftCreate
    module lt libcublasLt.so.12 cublasLtCreate libcublas.so.12 $blas
    module fft libcufft.so.11 cufftCreate
    module sparse libcusparse.so.11 cusparseCreate libplain.so.1 plain
    module deep libmiddle.so.1 middle,middleBelow libcusparse.so.12 cusparseCreate
    module foreign libplain.so.1 plain
    opener "$POOL/callers/plain.so"
    opener "$POOL/callers/own.so" --runpath "\$ORIGIN/lib"
    opener "$POOL/callers/prober.so" --string libcublas.so.11 --string libcublas.so.12 --string libcublas.so.13
}

setup() {
    standin_setup
    needs python3
    POOL=$BATS_FILE_TMPDIR/sequences
    [[ -e $POOL/callers/prober.so ]] || fill_pool
}

# programs [FEATURE...]
programs() {
    # shellcheck disable=SC2034
    SANDBOX_ARGS=(--tmpfs /opt)
    succeeds LD_PRELOAD= SHOWN="${STRESS_SHOWN:-3}" python3 -B "$FIXTURES/sequences.py" "$POOL" "$OPENER" "$SHIM" \
        "${STRESS_SEED:-1}" "${STRESS_PROGRAMS:-100}" "$@"
    echo "# $output" >&3
}

@test "until a load fails nothing changes, and after a rescue it is as if the library were installed" {
    programs
}

@test "also where it closes what it has loaded" {
    programs close
}

@test "also where it loads globally" {
    programs global
}

@test "also where it does both" {
    programs close global
}
