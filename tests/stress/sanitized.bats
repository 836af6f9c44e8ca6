# The same circumstances, for builds of the shim that check themselves.

load common

setup() {
    stress_setup
    SHIM=$T/libcudashim.so
}

all_scenarios() {
    host threads "${STRESS_OPERATIONS:-4000}"
    remapped "$REMAPS"
    host CUDASHIM_LOG_LEVEL=debug plain 0
    host races 5
    host closed-pipe 0
    host shortage 2
    chain 20 20
    host plain 0 libcusolver.so.11,libcusolver.so.11
}

@test "AddressSanitizer finds no bad access and no leak" {
    needs_sanitizer gcc address
    build_shim "$SHIM" gcc -fsanitize=address "$SOURCE/tests/fuzz/redzones.c" \
        "@$SOURCE/tests/fuzz/redzones.link"
    # The runtime's dlopen would hide the host's RUNPATH, with or without the shim.
    build_host gcc -fsanitize=address -Wl,--disable-new-dtags
    all_scenarios
}

@test "UndefinedBehaviorSanitizer finds nothing" {
    needs_sanitizer gcc undefined
    build_shim "$SHIM" gcc -fsanitize=undefined -fno-sanitize-recover=all
    all_scenarios
    host forks 10
    host cancel 0
    host descriptors 0
}
