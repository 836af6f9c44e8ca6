# Programs that have nothing to do with CUDA give the same results with the shim as without.

load common

setup() {
    stress_setup
}

# same_results CMD...: leaves them in $T/with.
same_results() {
    sandbox "${PATIENCE[@]}" "$@" >"$T/without" 2>&1
    shimmed "${PATIENCE[@]}" "$@" >"$T/with" 2>&1
    diff -u "$T/without" "$T/with"
}

@test "the machine's own programs" {
    [[ ! -d /etc/ld.so.conf.d ]] || cp -r /etc/ld.so.conf* "$ROOT/etc"
    sandbox ldconfig -X
    same_results "$FIXTURES/each-program"
    echo "# $(grep -c '^\$ ' "$T/with") commands" >&3
    (($(grep -c '^status 0' "$T/with") >= 25))
}

@test "CPython's tests of ctypes and of importing" {
    sandbox python3 -c 'import test.test_import' || skip "needs CPython's test suite"
    same_results python3 -B "$FIXTURES/cpython.py" test.test_ctypes test.test_import \
        test.test_importlib.extension
    echo "# $(grep -c ' ok$' "$T/with") passed, $(grep -vc ' ok$' "$T/with") did not" >&3
    (($(grep -c ' ok$' "$T/with") >= 400))
}
