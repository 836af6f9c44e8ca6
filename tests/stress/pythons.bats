# Python's frames are read alike in every CPython here: the system's, and pyenv's.

load common

@test "each CPython's probes are left alone and its needs are met, under ctypes and cffi" {
    local python newest versions=()
    stress_setup
    # shellcheck source=tests/lib/packages.bash
    source "$BATS_TEST_DIRNAME/../lib/packages.bash"
    ! command -v micromamba >/dev/null || newest=$(package_dir python-3.14)/bin/python3
    for python in /usr/bin/python3 "${PYENV_ROOT:-$HOME/.pyenv}"/versions/3*/bin/python3 $newest; do
        sandbox "$python" -c 'import ctypes' 2>/dev/null || continue
        succeeds LD_LIBRARY_PATH="$LIBS" "$python" -B "$FIXTURES/asking.py"
        logs "libcublas.so.12 -> $LIBS/libcublas.so.13" "; for asking.py)"
        remapped 1
        versions+=("$output")
    done
    ((${#versions[@]})) || skip "needs Python with ctypes"
    echo "# ${versions[*]}" >&3
}
