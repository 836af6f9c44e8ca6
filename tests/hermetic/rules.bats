#!/usr/bin/env bats
# Rule files, the environment and the log.

# shellcheck source=tests/lib/standin.bash
source "$BATS_TEST_DIRNAME/../lib/standin.bash"

setup() {
    standin_setup
}

# takes FILE: the rule file on standard input makes libfoo.so.1 load as FILE, with no complaint.
takes() {
    rules "${2:-test.conf}"
    try open libfoo.so.1
    loads libfoo.so.1 "$1"
    [[ ${#stderr_lines[@]} == 1 ]]
    rm "$ROOT"/etc/cudashim.d/*
}

@test "use redirects any library, in order, logged as unchecked" {
    library a/libbar.so.2 --exports f
    rules <<<"[libfoo.so.*]
use = $T/missing.so, libbar.so.3, $T/a/libbar.so.2"
    try open libfoo.so.1
    loads libfoo.so.1 "$T/a/libbar.so.2"
    logs "(rule at /etc/cudashim.d/test.conf:2, unchecked; for opener)"
}

@test "use serves a linked module whose symbol version differs, if every import is there" {
    library old/libfoo.so.1 --exports f,g --version FOO_1
    library new/libfoo.so.2 --exports f --version FOO_2
    library f.so --needs old/libfoo.so.1 --imports f
    library g.so --needs old/libfoo.so.1 --imports g
    rules <<<"[libfoo.so.1]
use = $T/new/libfoo.so.2"
    try open "$T/f.so" call call_f
    prints "call_f: new/libfoo.so.2"
    try open "$T/g.so"
    refuses "$T/g.so"
}

@test "use does not lift never, by any spelling" {
    library "$CUDA/libcudnn.so.9"
    library "$CUDA/libcudnn.so.10"
    library "$CUDA/libcudnn_graph.so.9"
    cp "$CUDA/libcudnn.so.9" renamed.so
    for use in libcudnn.so.9 libcudnn.so.10 "$T/renamed.so"; do
        rules <<<"[*libcudnn.so.8*]
use = $use"
        try open libcudnn.so.8 open /old/libcudnn.so.8 open libcudnn.so.8.9.7
        [[ $(grep -c failed <<<"$output") == 3 ]]
        logs "incompatible ABI"
    done
}

@test "no rule changes a load that succeeds" {
    library path/libfoo.so.1.0 --soname libfoo.so.1 && ln -s libfoo.so.1.0 path/libfoo.so.1
    library other/libfoo.so.2
    rules <<<"[libfoo.so.1]
use = $T/other/libfoo.so.2
min_version = 2
deny = yes"
    UNPREDICTABLE=1 try LD_LIBRARY_PATH="$T/path" open libfoo.so.1
    loads libfoo.so.1 "$T/path/libfoo.so.1"
    silent
}

@test "require passes over a copy without the symbol" {
    library near/libcufft.so.11
    library "$CUDA/libcufft.so.11" --exports cufftXtExec
    rules <<<$'[libcufft.so.11]\nrequire = cufftXtExec'
    try CUDASHIM_SEARCH="$T/near" open libcufft.so.11
    loads libcufft.so.11 /usr/local/cuda/lib64/libcufft.so.11
}

@test "min_version reads the file's name, and wheel and conda metadata" {
    library a/libcutensor.so.1.3.9 --soname libcutensor.so.1
    library site/cutensor/lib/libcutensor.so.1 && mkdir site/cutensor_cu12-1.10.0.dist-info
    library conda/lib/libcutensor.so.1 && mkdir conda/conda-meta && touch conda/conda-meta/cutensor-1.12.0.1-h0_0.json
    for case in 1.3:a/libcutensor.so.1.3.9 1.4:site/cutensor/lib/libcutensor.so.1 1.11:conda/lib/libcutensor.so.1 1.13:; do
        rules <<<"[libcutensor.so.1]
min_version = ${case%:*}"
        try CUDASHIM_SEARCH="$T/a" PYTHONPATH="$T/site" CONDA_PREFIX="$T/conda" open libcutensor.so.1
        [[ -z ${case#*:} ]] || loads libcutensor.so.1 "$T/${case#*:}"
    done
    refuses libcutensor.so.1
    logs "is version 1.3.9, below min_version 1.13 at /etc/cudashim.d/test.conf:2"
}

@test "deny stops every rung, for the name and for what stands for it" {
    library "$CUDA/libnccl.so.2"
    rules <<<$'[libnccl.so.*]\ndeny = yes'
    try open libnccl.so.2 open libnccl.so
    refuses libnccl.so.2
    refuses libnccl.so
    silent
}

@test "program and caller narrow a rule" {
    library new/libfoo.so.2
    opener libct2.so
    cp "$OPENER" python3
    rules <<<"[libfoo.so.1]
use = $T/new/libfoo.so.2
program = ruby, python*
caller = libct2*"
    try open "$T/libct2.so" via open libfoo.so.1
    refuses libfoo.so.1
    OPENER=$T/python3 try open libfoo.so.1 open "$T/libct2.so" via open libfoo.so.1
    prints "libfoo.so.1 failed"
    loads libfoo.so.1 "$T/new/libfoo.so.2"
}

@test "a file as people write it works like a clean one" {
    dir="$T/my libs #1, etc"
    library "$T/my libs/libfoo.so.2"
    library "$dir/libfoo.so.2" --label odd
    lib="$T/my libs/libfoo.so.2"
    printf '\xef\xbb\xbf[libfoo.so.1]\r\nuse = %s\r\n' "$lib" | takes "$lib"
    printf '\f\n\f[libfoo.so.1]\ndeny = no\n\vuse = %s\n' "$lib" | takes "$lib"
    printf '[libfoo.so.1]\nuse = "libnone.so, %s"\n' "$lib" | takes "$lib"
    printf '[libfoo.so.1]\nuse\xc2\xa0=\xc2\xa0libnone.so,\xc2\xa0%s\n' "$lib" | takes "$lib"
    printf '[libfoo.so.1]\ruse = %s' "$lib" | takes "$lib"
    printf '  [ libfoo.so.1 ] ; why\n\tdeny = No\n    USE: %s  # this one\n' "$lib" | takes "$lib" SITE.INI
    printf '[libfoo.so.1]\nuse = "%s", ; quoted\n' "$dir/libfoo.so.2" | takes "$dir/libfoo.so.2"
    printf '["libfoo.so.1"]\nuse=/no.so,,'\''%s'\'',\nMin-Version = "2"\n' "$lib" | takes "$lib"
    printf '[libfoo.so.1]\nuse = /no.so,\n  /nor.so, # not this\n  %s\n' "$lib" | takes "$lib"
    printf '[libfoo.so.1]\nuse =\n  %s\nuse = /no.so\n' "$lib" | takes "$lib"
    printf '#%05000d\n[libfoo.so.1]\nuse = %s%s\n' 0 "$(printf '/missing/lib%d.so, ' {1..400})" "$lib" | takes "$lib"
}

@test "a long name is not cut" {
    name=/$(printf 'directory/%.0s' {1..40})libfoo.so.1
    library libbar.so
    rules <<<"[$name]
use = $T/libbar.so"
    try open "$name" open "${name:0:49}" close
    loads "$name" "$T/libbar.so"
    prints "${name:0:49} failed"
}

@test "a mistake is reported with file and line, voids its rule, and spares the others" {
    library libbar.so
    while IFS='|' read -r line message; do
        rules <<<"[libbad.so]
use = $T/libbar.so
$line
[libgood.so]
use = $T/libbar.so"
        try open libbad.so open libgood.so open libbad.so
        [[ $(grep -c "libbad.so failed" <<<"$output") == 2 ]]
        loads libgood.so "$T/libbar.so"
        [[ ${stderr_lines[0]} == "cudashim: /etc/cudashim.d/test.conf:3: "*"$message"* && ${#stderr_lines[@]} == 2 ]]
    done <<'END'
requires = f|unknown key 'requires'
deny = maybe|not yes or no
min_version = v2|not a version
use = lib/relative.so|not a soname or an absolute path
use = liba.so libb.so|separate several with commas
require = "f|quote is not closed
program =|has no value
search = /opt|belongs under [cudashim]
just some words|expected [name] or key = value
END
}

@test "keys under a broken header do not join the rule above" {
    library libbar.so
    rules <<<"[libgood.so]
use = $T/libbar.so
[libother.so
deny = yes
[cudashm]
disable = yes"
    try open libgood.so
    loads libgood.so "$T/libbar.so"
    logs "test.conf:3: the section's name lacks its closing ]" "test.conf:5: [cudashm] is neither"
}

@test "drop-ins: sorted by name, later wins, the same name replaces, /dev/null masks" {
    for n in a b c; do library "lib$n.so"; done
    mkdir -p "$ROOT/usr/lib/cudashim.d" home/.config/cudashim.d
    printf '[libfoo.so]\nuse = %s\n' "$T/liba.so" >"$ROOT/usr/lib/cudashim.d/50.conf"
    printf '[libfoo.so]\nuse = %s\n' "$T/libb.so" | rules 10.conf
    echo nonsense | rules 90.conf.bak
    try open libfoo.so
    loads libfoo.so "$T/liba.so"
    printf '[libfoo.so]\nuse = %s\n' "$T/libc.so" >home/.config/cudashim.d/50.conf
    try open libfoo.so
    loads libfoo.so "$T/libc.so"
    ln -sf /dev/null home/.config/cudashim.d/50.conf
    try open libfoo.so
    loads libfoo.so "$T/libb.so"
    [[ ${#stderr_lines[@]} == 1 ]]
}

@test "another user's rules are not read" {
    library libbar.so
    mkdir -p xdg/cudashim.d
    printf '[libfoo.so]\nuse = %s\n' "$T/libbar.so" >xdg/cudashim.d/a.conf
    try XDG_CONFIG_HOME="$T/xdg" open libfoo.so
    loads libfoo.so "$T/libbar.so"
    chown 4242 xdg/cudashim.d 2>/dev/null || skip "cannot give files away here"
    try XDG_CONFIG_HOME="$T/xdg" open libfoo.so
    refuses libfoo.so
}

@test "CUDASHIM_CONFIG replaces the standard places, and a missing entry is reported" {
    library liba.so && library libb.so
    rules <<<$'[libfoo.so]\ndeny = yes'
    mkdir dir
    printf '[libfoo.so]\nuse = %s\n' "$T/liba.so" >dir/z.conf
    printf '[libfoo.so]\nuse = %s\n' "$T/libb.so" >a.rules
    try CUDASHIM_CONFIG="$T/dir:$T/a.rules:$T/gone" open libfoo.so
    loads libfoo.so "$T/libb.so"
    logs "$T/gone: No such file or directory"
}

@test "a rule added after a refusal applies to the next try" {
    library "$CUDA/libcudart.so.13"
    mkdir -p "$ROOT/etc/cudashim.d"
    UNPREDICTABLE=1 try open libcudart.so.12 sh "printf '[libcudart.so.12]\nuse = libcudart.so.13' >/etc/cudashim.d/a.conf" open libcudart.so.12
    loads libcudart.so.12 alias
}

@test "past a limit the file is refused by name, and built-in rescues go on" {
    library "$CUDA/libcufft.so.11"
    printf '[lib%d.so]\n' {0..10000} | rules many.conf
    head -c 1048577 /dev/zero | tr '\0' '#' | rules large.conf
    printf '[libcufft.so.11]\ndeny = yes\n' | iconv -t UTF-16 | rules wide.conf
    mkfifo "$ROOT/etc/cudashim.d/pipe.conf"
    try open libcufft.so.11
    loads libcufft.so.11 /usr/local/cuda/lib64/libcufft.so.11
    logs "many.conf: exceeds the limit of 10000 rules" "large.conf: larger than the limit of 1 MiB" \
        "wide.conf: not UTF-8" "pipe.conf: not a regular file"
}

@test "the environment wins over files, and a bad value is reported" {
    library "$CUDA/libcufft.so.11"
    rules <<<$'[CUDAshim]\ndisable = yes'
    try open libcufft.so.11
    refuses libcufft.so.11
    silent
    try CUDASHIM_DISABLE=0 CUDASHIM_LOG_LEVEL=loud open libcufft.so.11
    logs "CUDASHIM_LOG_LEVEL: log_level: 'loud' is not off, info or debug" " -> "
}

@test "the log can be off, or a file; a file that cannot be written loses nothing" {
    library "$CUDA/libcufft.so.11"
    local UNPREDICTABLE=1
    try CUDASHIM_LOG_LEVEL=off open libcufft.so.11
    [[ $status == 0 ]]
    silent
    for _ in 1 2; do
        try CUDASHIM_LOG_TO="$T/my log" open libcufft.so.11
        silent
    done
    [[ $(grep -c "libcufft.so.11 -> " "my log") == 2 ]]
    try CUDASHIM_LOG_TO=/dev/full open libcufft.so.11
    logs "libcufft.so.11 -> "
}

@test "the example is valid, as it is and uncommented" {
    shim CUDASHIM_CONFIG="$SOURCE/conf/example.conf" config
    [[ $status == 0 ]]
    sed 's/^#\([^ ]\)/\1/' "$SOURCE/conf/example.conf" | rules
    shim config
    [[ $status == 0 ]]
    prints "[libnccl.so*]" "min_version = 2.2"
}

@test "a slip in substitute allows no substitute, and is reported" {
    library "$CUDA/libcublas.so.13"
    for line in "substitute = nope" "substitute =" "substitue = no" "substitute no" "substitute = no, thanks"; do
        for header in "[cudashim]" "" "[libother.so]"; do
            rules <<<"$header"$'\n'"$line"
            try open libcublas.so.12
            refuses libcublas.so.12
            logs "test.conf:2: " "; taken as substitute = no"
        done
    done
    rules </dev/null
    try CUDASHIM_SUBSTITUTE=nope open libcublas.so.12
    refuses libcublas.so.12
    logs "CUDASHIM_SUBSTITUTE: substitute: 'nope' is not yes or no; taken as substitute = no"
}

@test "a slip in the value of deny or disable forbids too" {
    library "$CUDA/libcublas.so.12"
    rules <<<$'[libcublas.so.12]\ndeny = yse'
    try open libcublas.so.12
    refuses libcublas.so.12
    logs "taken as deny = yes"
    rules </dev/null
    try CUDASHIM_DISABLE=ye open libcublas.so.12
    refuses libcublas.so.12
    logs "taken as disable = yes"
}
