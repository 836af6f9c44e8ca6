#!/usr/bin/env bats
# cudashim run.

# shellcheck source=tests/lib/standin.bash
source "$BATS_TEST_DIRNAME/../lib/standin.bash"

setup() {
    standin_setup
}

# An executable for cuBLAS 11, on a machine with 13.
old_program() {
    library old/libcublas.so.11
    library "$CUDA/libcublasLt.so.13"
    library "$CUDA/libcublas.so.13" --needs "$CUDA/libcublasLt.so.13" --runpath "\$ORIGIN"
    program bin/app --needs old/libcublas.so.11 --imports cublasCreate_v2
    NEW=/usr/local/cuda/lib64/libcublas.so.13
}

# in_temporary: the last run worked, from the temporary directory.
in_temporary() {
    [[ $status == 0 && $output == *"$NEW" && -n $(find tmp -name libcublas.so.11) ]]
}

# with_home MOUNT_OPTIONS: runs bin/app with a home that is mounted so, and filled if it is small.
with_home() {
    old_program
    mkdir tmp
    sandbox unshare -rm mount -t tmpfs none "$T/home" || skip "cannot mount a file system here"
    # shellcheck disable=SC2016 # For that shell.
    run sandbox TMPDIR="$T/tmp" unshare -rm sh -c \
        'mount -t tmpfs -o "$0" none ~ && head -c 4096 /dev/zero >~/filler && exec "$@"' "$1" "$CUDASHIM" run bin/app
}

@test "an executable linked to an old major starts, by path, by name, by link and as an interpreter" {
    old_program
    run -127 sandbox bin/app
    ln -s bin/app link
    for command in bin/app app ./link; do
        shim PATH="$T/bin" run -- "$command"
        [[ $status == 0 && $output == "$NEW" ]]
        [[ $stderr == "cudashim: libcublas.so.11 -> $NEW (newer major, 500 symbols checked; for app)" ]]
    done
    echo "#!$T/bin/app true" >script && chmod +x script
    shim run ./script
    [[ $output == "$NEW" ]]
}

@test "arguments, the exit status and signals pass through" {
    shim run sh -c 'printf "%s|" "$@"; exit 42' sh --help "a b"
    [[ $status == 42 && $output == "--help|a b|" ]]
    shim run -- sh -c 'kill -TERM $$'
    [[ $status == 143 ]]
    run -127 sandbox "$CUDASHIM" run no-such-command
    prints "no-such-command: No such file"
    shim run "$T"
    [[ $status == 126 ]]
}

@test "the shim is preloaded once, beside what was there" {
    library libmine.so
    library "$CUDA/libcufft.so.11"
    shim LD_PRELOAD="$T/libmine.so" run "$CUDASHIM" run printenv LD_PRELOAD
    [[ $output == "$T/libmine.so:$SHIM:$BUILD/libcudashim-exec.so" ]]
    shim run "$OPENER" open libcufft.so.11
    loads libcufft.so.11 /usr/local/cuda/lib64/libcufft.so.11
}

@test "another shim in LD_PRELOAD, or one that is gone, gives way to this one" {
    library "$CUDA/libcufft.so.11"
    library old/libcudashim.so
    for stale in /gone/libcudashim.so libcudashim.so "$T/old/libcudashim.so" /gone/libcudashim.so.bak; do
        shim LD_PRELOAD="$stale" run "$OPENER" open libcufft.so.11
        loads libcufft.so.11 /usr/local/cuda/lib64/libcufft.so.11
    done
}

@test "a damaged file in the cache is made again" {
    old_program
    shim run bin/app
    alias=$(find home/.cache -name libcublas.so.11)
    for damage in "truncate -s 0" "truncate -s 100" "ln -sf /gone" "shred -n 1"; do
        $damage "$alias"
        shim run bin/app
        [[ $status == 0 && $output == "$NEW" ]]
    done
}

@test "a command that lacks nothing gets no directory" {
    library mine/libcufft.so.11
    library "$CUDA/libcufft.so.11"
    program app --needs mine/libcufft.so.11 --imports cufftGetVersion
    shim LD_PRELOAD="$T/mine/libcufft.so.11" run ./app '! printenv LD_LIBRARY_PATH'
    [[ $status == 0 && $output == mine/libcufft.so.11 && ! -e home/.cache ]]
    silent
}

@test "a child's own library is not shadowed" {
    old_program
    program other/child --needs old/libcublas.so.11 --imports cublasCreate_v2 --runpath "$T/old"
    shim run bin/app other/child
    [[ ${lines[*]} == "$NEW old/libcublas.so.11" ]]
}

@test "a refusal is explained, and glibc's failure stands" {
    library old/libcudnn.so.8
    library "$CUDA/libcudnn.so.9"
    program app --needs old/libcudnn.so.8
    run -127 sandbox "$CUDASHIM" run ./app
    prints "incompatible ABI" "libcudnn.so.8: cannot open shared object file"
}

@test "min_version beats LD_LIBRARY_PATH and RPATH, for the command alone" {
    library sdk/libcutensor.so.2.5.0 --soname libcutensor.so.2 && ln -s libcutensor.so.2.5.0 sdk/libcutensor.so.2
    library "$CUDA/libcutensor.so.2.6.0" --soname libcutensor.so.2
    program bin/plain --needs sdk/libcutensor.so.2 --imports cutensorGetVersion
    program bin/rpath --needs sdk/libcutensor.so.2 --imports cutensorGetVersion --rpath "$T/sdk"
    library module.so --needs sdk/libcutensor.so.2 --imports cutensorGetVersion --rpath "$T/sdk"
    rules <<<$'[libcutensor.so.2]\nmin_version = 2.6'
    for command in bin/plain bin/rpath; do
        shim LD_LIBRARY_PATH="$T/sdk" run "$command" '! grep cutensor /proc/self/maps'
        [[ $status == 0 && $output == */libcutensor.so.2.6.0 && ${#stderr_lines[@]} == 1 ]]
    done
    shim run "$OPENER" open "$T/module.so" call call_cutensorGetVersion
    prints libcutensor.so.2.6.0
    shim LD_LIBRARY_PATH="$T/sdk" run "$OPENER" open libcutensor.so.2
    loads libcutensor.so.2 /usr/local/cuda/lib64/libcutensor.so.2.6.0

    rm "$CUDA"/*
    shim run bin/rpath
    [[ $status == 1 && -z $output ]]
    logs "below min_version 2.6"
    shim run "$OPENER" open "$T/module.so"
    refuses "$T/module.so"
}

@test "-lcuda links against the driver, or else the stub, which the loader never sees" {
    printf 'app: ; echo "int cuInit(); int main() { return !cuInit(); }" | %s -x c - -o app -lcuda\n' "${COMPILER[*]}" >Makefile
    library "$CUDA/stubs/libcuda.so" --soname libcuda.so.1 --version none
    run ! sandbox make
    prints "cannot find -lcuda"
    if cross_compiling; then skip "a cross compiler ignores LIBRARY_PATH"; fi
    shim run -- make
    [[ $status == 0 ]]
    run -127 sandbox "$CUDASHIM" run ./app

    rm -r app "$CUDA/stubs"
    library "$ROOT/usr/lib64-nvidia/libcuda.so.1" --version none
    shim run -- make
    shim run ./app
    [[ $status == 0 ]]
}

@test "many ranks start at once, from one private directory" {
    old_program
    run sandbox CUDASHIM_LOG_LEVEL=off sh -c "for n in \$(seq ${RANKS:-100}); do '$CUDASHIM' run bin/app & done; wait"
    [[ ${#lines[@]} == "${RANKS:-100}" && $(sort -u <<<"$output") == "$NEW" ]]
    [[ $(stat -c %a home/.cache/cudashim) == 700 && $(find home/.cache ! -type d | wc -l) == 1 ]]
}

@test "a home that cannot serve gives way to a private temporary directory, never a shared one" {
    old_program
    mkdir -p tmp open/cudashim && chmod 777 open/cudashim
    for variable in HOME=/proc/none "HOME=$T/with space" "XDG_CACHE_HOME=$T/open"; do
        shim "$variable" TMPDIR="$T/tmp" run bin/app
        [[ $output == "$NEW" && -z $(ls open/cudashim) ]]
    done
    chmod 777 tmp/cudashim-*
    shim HOME=/proc/none TMPDIR="$T/tmp" run bin/app
    [[ $status == 1 ]]
    logs "no private directory"
}

@test "a full home gives way to the temporary directory" {
    with_home size=4096
    in_temporary
}

@test "a home that is mounted noexec gives way to the temporary directory" {
    with_home noexec
    in_temporary
}

@test "a home without hard links gives way to the temporary directory" {
    old_program
    mkdir tmp
    library libfat.so --version none --code '#include <errno.h>
        #include <string.h>
        int link(const char *from, const char *to) {
            return strstr(to, "/home/.cache/") ? errno = EPERM, -1 : linkat(AT_FDCWD, from, AT_FDCWD, to, 0);
        }'
    shim LD_PRELOAD="$T/libfat.so" TMPDIR="$T/tmp" run bin/app
    in_temporary
}

@test "a log file says when, where and in which process" {
    old_program
    rules <<<"[cudashim]
log_to = $T/log"
    before=$(date +%s)
    # shellcheck disable=SC2016 # For that shell.
    run -0 sandbox sh -c 'echo $$; exec "$@" 2>&-' sh "$CUDASHIM" run bin/app
    read -r time host pid _ _ message <log
    (($(date -d "$time" +%s) >= before && $(date -d "$time" +%s) <= $(date +%s)))
    [[ $host == "$(uname -n)" && $pid == "[${lines[0]}]" && $message == "cudashim: libcublas.so.11 -> $NEW ("* ]]
}

@test "log_to = syslog sends a line to /dev/log, or to standard error if nothing listens" {
    old_program
    shim CUDASHIM_LOG_TO=syslog run bin/app
    logs "cudashim: libcublas.so.11 -> $NEW"

    # The sandbox has a /dev of its own.
    code='#include <stdio.h>
        #include <sys/socket.h>
        #include <sys/un.h>
        #include <sys/wait.h>
        #include <unistd.h>
        int main(int n, char **v) {
            char line[4096] = "";
            int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
            if (bind(fd, (void *)&(struct sockaddr_un){AF_UNIX, "/dev/log"}, sizeof(struct sockaddr_un))) return 1;
            if (!fork()) execv(v[1], v + 1), _exit(1);
            int pid = wait(0);
            recv(fd, line, sizeof(line) - 1, MSG_DONTWAIT);
            printf("%d\n%s\n", pid, line);
        }' standin_compile syslogd
    run -0 --separate-stderr sandbox CUDASHIM_LOG_TO=syslog ./syslogd "$CUDASHIM" run bin/app
    [[ ${lines[2]} == "<13>cudashim[${lines[1]}]: uid=$EUID exe="*" libcublas.so.11 -> $NEW ("* ]]
    silent
}

@test "a line says so when a use rule's choice is passed over" {
    old_program
    library site/libcublas.so.12 --without cublasCreate_v2
    rules <<<"[libcublas.so.11]
use = $T/site/libcublas.so.12"
    shim run bin/app
    [[ $output == "$NEW" ]]
    logs "test.conf:2 names $T/site/libcublas.so.12, which was passed over" cublasCreate_v2
}
