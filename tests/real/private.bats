#!/usr/bin/env bats
# shellcheck disable=SC2154 # bats's `run` sets $stderr.
# A module that ships one of NVIDIA's libraries keeps it after a rescue of the same soname.

load common

@test "a module's own cuBLAS 11 answers it, and 13 the earlier caller, even one that is global" {
    build needy.so cublas.c cublas-11 -l:libcublas.so.11 -shared
    build own.so cublas.c cublas-11 -l:libcublas.so.11 -shared -Wl,-rpath,"$WORK/private"
    package_libs "$WORK/private" cublas-11
    toolkit cublas-13
    for mode in LOCAL GLOBAL; do
        succeeds shimmed "${PROBE[@]}" "
needy = CDLL('$WORK/needy.so', os.RTLD_$mode)
own = open_lazily('$WORK/own.so')
own.main(), needy.main()
value = c_int()
own.cublasGetProperty(MAJOR_VERSION, byref(value))
assert value.value == 11 and major('libcublas.so.11') == 11"
        [ "${lines[*]}" = "11 13" ]
        logged 1 '*'
    done
}
