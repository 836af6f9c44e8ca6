#!/usr/bin/env bats
# The command line, and the subcommands that only report: explain, list and config.

# shellcheck source=tests/lib/wheels.bash
source "$BATS_TEST_DIRNAME/../lib/wheels.bash"

setup() {
    standin_setup
}

@test "help has examples for every subcommand, and there is a version" {
    shim --version
    [[ $status == 0 && $output == "cudashim "[0-9]* ]]
    for command in check fix enable disable run explain list link config; do
        shim --help
        prints "  $command "
        shim "$command" --help
        [[ $status == 0 ]]
        prints "Usage: cudashim $command" Example
    done
}

@test "misuse exits with 2 and names the cause" {
    while IFS='|' read -r words message; do
        read -ra words <<<"$words"
        shim "${words[@]}"
        [[ $status == 2 && -z $output ]]
        logs "$message"
    done <<'END'
|Usage
chekc|unknown command chekc
check --nope|unknown option --nope
list --strict|unknown option --strict
check -x|unknown option -x
explain|an argument is missing
explain a b|unexpected argument b
explain a --for|--for needs a value
run --|an argument is missing
link --remove a b|takes only the directory
END
}

@test "a missing, static, truncated or non-ELF argument gets a clear error" {
    program static --link -static --link -Wl,--unresolved-symbols=ignore-all
    echo text >text
    head -c 200 "$OPENER" >short
    for case in "gone:No such file" "static:is not dynamically linked" "text:is not an ELF file" "short:is truncated"; do
        for command in check "link dir" "explain x --for"; do
            read -ra words <<<"$command"
            shim "${words[@]}" "./${case%%:*}"
            [[ $status == 2 && ! -e dir ]]
            logs "./${case%%:*}" "${case#*:}"
        done
    done
}

@test "so does an unreadable one" {
    cp "$OPENER" secret && mkdir closed && chmod 0 secret closed
    SANDBOX_ARGS=(--cap-drop ALL)
    shim check secret closed
    chmod 700 closed
    [[ $status == 2 ]]
    logs "secret: Permission denied" "closed: Permission denied"
}

@test "explain shows each candidate and its fate" {
    library a/stubs/libcublas.so.12
    library "$ROOT/opt/cuda/lib/libcublas.so.11"
    library b/libcublas.so.13
    library "$CUDA/libcublas.so.13"
    shim CUDASHIM_SEARCH="$T/a/stubs:$T/b" explain libcublas.so.12
    [[ $status == 0 ]]
    prints "won       $T/b/libcublas.so.13 (search setting)" "a stub" "another comes first"
    shim CUDASHIM_SEARCH="$T/a/stubs:$T/b" explain --json libcublas.so.12
    json ".status == \"rescued\" and .path == \"$T/b/libcublas.so.13\" and (.candidates | length) == 4"
    shim explain --json libcudnn.so.9
    [[ $status == 1 ]]
    json '.status == "broken" and .path == null and (.fix | contains("cudashim fix --yes libcudnn.so.9"))'
}

@test "explain takes the name from a pasted message" {
    while IFS='|' read -r name message; do
        shim explain --json "$(printf %b "$message")"
        json ".name == \"$name\""
    done <<'END'
libcublas.so.12|ImportError: libcublas.so.12: cannot open shared object file: No such file or directory
libcublas.so.12|RuntimeError: Library libcublas.so.12 is not found or cannot be loaded
libcudart.so.11.0|Could not load dynamic library ‘libcudart.so.11.0’; dlerror: nothing
libcudnn.so.9|Failed to load library libonnxruntime_providers_cuda.so with error: libcudnn.so.9: cannot open shared object file
libcudnn_ops.so.9|Unable to load any of {libcudnn_ops.so.9.1.0, libcudnn_ops.so.9.1, libcudnn_ops.so.9, libcudnn_ops.so}
libcufft.so.11|Traceback:\r\n  File "a.py"\r\n    CDLL("libcudart.so.12")\r\nOSError: libcufft.so.11: cannot open shared object file\r
libcuda.so|/usr/bin/ld: cannot find -lcuda: No such file or directory
libnvrtc-builtins.so.12.4|nvrtc: error: failed to open libnvrtc-builtins.so.12.4.
libcudart.so.12|\tlibcudart.so.12 => not found
libcudart.so.12|/app/server: error while loading shared libraries: libcudart.so.12: cannot open shared object file
END
    for message in $'\e[1;35mOSError\e[0m: \e[35mlibcufft.so.11: cannot open shared object file\e[0m' \
        '{"error": "Traceback:\nImportError:\tlibcufft.so.11: cannot open shared object file\n"}' \
        'log \u001b[31mlibcufft.so.11\u001b[0m: cannot open shared object file'; do
        shim explain --json "$message"
        [[ $(jq -r .name <<<"$output") == libcufft.so.11 ]]
    done
}

@test "explain judges the module that a message names, and otherwise answers as check does" {
    library "$CUDA/libcublas.so.13"
    library old/libcublas.so.12
    library old/libcudnn.so.9
    library provider.so --needs old/libcublas.so.12 --needs old/libcudnn.so.9
    shim explain "Failed to load $T/provider.so with error: libcublas.so.12: cannot open shared object file"
    ((status == 1))
    prints libcudnn.so.9
    shim check
    expected=$output
    shim explain "CUDA driver version is insufficient for CUDA runtime version"
    [[ $output == "$expected" ]]
}

@test "explain takes the library that failed from among those that a message lists" {
    while IFS='|' read -r name message; do
        shim explain --json "$(printf %b "$message")"
        json ".name == \"$name\""
    done <<'END'
libcudart.so.12|\tlibcublas.so.12 => /usr/lib/libcublas.so.12 (0x7f00)\n\tlibcudart.so.12 => not found
libcuda.so|gcc main.c -lcudart -lcuda\n/usr/bin/ld: cannot find -lcuda
END
}

@test "explain invents no remap" {
    copies path libnvJitLink.so.12
    library "$CUDA/libcusparse.so.12" --needs path/libnvJitLink.so.12
    shim LD_LIBRARY_PATH="$T/path" explain libcusparse.so.12
    prints "libcusparse.so.12 -> "
    omits "libnvJitLink.so.12 ->"
}

@test "list shows the driver, versions, and the copy that glibc takes" {
    kernel_driver 550.54.15
    library path/libcufft.so.11.2.1 --soname libcufft.so.11 && ln -s libcufft.so.11.2.1 path/libcufft.so.11
    library "$CUDA/libcufft.so.12"
    shim LD_LIBRARY_PATH="$T/path" list
    prints "Driver: 550.54.15" "* libcufft.so.11  11.2.1   12    $T/path/libcufft.so.11" "needs driver 580"
    shim LD_LIBRARY_PATH="$T/path" list --json
    json '.driver == "550.54.15" and [.libraries[] | [.soname, .cuda, .taken]] ==
        [["libcufft.so.11", 12, true], ["libcufft.so.12", 13, false]]'
}

@test "config merges rules, gives origins, and prints a valid rule file" {
    rules 10.conf <<<$'[cudashim]\nsearch = "/opt/a #1"\n[libfoo.so]\nuse = liba.so\nrequire = f'
    rules 20.conf <<<$'[libfoo.so]\nuse = libb.so'
    shim CUDASHIM_LOG_LEVEL=debug config --json
    json '.settings.log_level == {values: ["debug"], origin: "CUDASHIM_LOG_LEVEL"} and .rules ==
        [{name: "libfoo.so", keys: {use: {values: ["libb.so"], origin: "/etc/cudashim.d/20.conf:2"},
                                    require: {values: ["f"], origin: "/etc/cudashim.d/10.conf:5"}}}]'
    shim config
    echo "$output" >again.conf
    shim CUDASHIM_CONFIG="$T/again.conf" config --json
    json '.errors == [] and .settings.search.values == ["/opt/a #1"] and .rules[0].keys.use.values == ["libb.so"]'
    rules 30.conf <<<$'[libfoo.so]\nues = x'
    shim config
    [[ $status == 1 ]]
    logs "30.conf:2: unknown key 'ues'"
}

@test "odd bytes in names stay text, in JSON and on the screen" {
    library "$T/"$'q"\xff\n\e[1m/libcufft.so.11' --label odd
    shim CUDASHIM_SEARCH="$T/q*" list --json
    json '.libraries[0].path | endswith("q\"\\xff\n\u001b[1m/libcufft.so.11")'
    shim CUDASHIM_SEARCH="$T/q*" list
    prints '\x0a\x1b[1m/libcufft.so.11'
}

@test "colour appears on a terminal only, and not with NO_COLOR" {
    run sandbox script -qec "$CUDASHIM check $OPENER" /dev/null
    prints $'\e[32m'
    run sandbox NO_COLOR=1 script -qec "$CUDASHIM check $OPENER" /dev/null
    [[ $output == *result* && $output != *$'\e'* ]]
    shim check "$OPENER"
    [[ $output != *$'\e'* ]]
}

@test "a full standard output is an error" {
    run -1 sandbox sh -c "'$CUDASHIM' config >/dev/full"
    prints "No space left"
}

@test "bash completes subcommands, options and library names" {
    complete_line() {
        COMP_WORDS=("$CUDASHIM" "$@") COMP_CWORD=$#
        _cudashim && echo "${COMPREPLY[*]}"
    }
    # shellcheck source=packaging/cudashim.bash
    source "$SOURCE/packaging/cudashim.bash"
    library lib/libcufft.so.11
    [[ $(complete_line li) == "list link" ]]
    [[ $(complete_line link --d) == --dry-run ]]
    [[ $(CUDASHIM_SEARCH=$T/lib complete_line explain libcufft.so.1) == *libcufft.so.11* ]]
}
