#!/usr/bin/env bats
# Where the log goes, and where it must not.

# shellcheck source=tests/hermetic/fixtures/machine.bash
source "$BATS_TEST_DIRNAME/fixtures/machine.bash"

setup() {
    standin_setup
}

REMAP='libcufft.so.11 -> /opt/cuda/lib64/libcufft.so.11 (same soname; for'

# rescuer C: $T/rescuer runs that code, in which rescue() has a library rescued, and prints `text`.
rescuer() {
    copies /opt/cuda/lib64 cufft.so.11
    program rescuer --link -ldl --imports work --code "
        #include <dlfcn.h>
        #include <fcntl.h>
        #include <stdlib.h>
        #include <sys/socket.h>
        #include <sys/un.h>
        #include <unistd.h>
        static char text[999];
        static void rescue(void) { if (!dlopen(\"libcufft.so.11\", RTLD_NOW)) exit(1); }
        const char *work(void) { $1; return text; }"
}

@test "a line in a log file has the time in UTC, the host, the process, the user, the executable and the version" {
    rescuer 'rescue(); sprintf(text, "%d", getpid())'
    mv "$ROOT"/opt/cuda/lib64/libcufft.so.11{,.3.3}
    ln -s libcufft.so.11.3.3 "$ROOT/opt/cuda/lib64/libcufft.so.11"
    before=$(date +%s)
    run -0 shimmed TZ=XYZ-9 CUDASHIM_LOG_TO="$T/log" ./rescuer
    read -r time rest <log
    [[ $rest == "$(uname -n) [$output] uid=$EUID exe=$T/rescuer cudashim: libcufft.so.11 -> "*" rescuer); version 11.3.3" ]]
    [[ $time == ????-??-??T??:??:??Z ]]
    ((before - 1 <= $(date -d "$time" +%s) && $(date -d "$time" +%s) <= $(date +%s)))
}

# The sandbox has a /dev of its own, so this is not the machine's syslog.
LISTEN='struct sockaddr_un address = {AF_UNIX, "/dev/log"};
    int server = socket(AF_UNIX, SOCK_DGRAM | SOCK_NONBLOCK, 0);
    if (bind(server, (void *)&address, sizeof(address))) exit(2);'

@test "log_to = syslog sends one datagram, and keeps no descriptor" {
    rescuer "$LISTEN"' int unused = dup(0); close(unused); rescue(); recv(server, text, 998, 0);
        if (recv(server, text, 998, 0) >= 0 || dup(0) != unused) exit(3)'
    rules <<<$'[cudashim]\nlog_to = syslog'
    run -0 --separate-stderr shimmed ./rescuer
    [[ $output == "<13>cudashim["+([0-9])"]: uid=$EUID exe=$T/rescuer $REMAP rescuer)"* ]]
    silent
}

@test "a syslog that is absent or full does not block, and the line goes to standard error" {
    for prelude in "" "$LISTEN"' while (sendto(server, "x", 1, 0, (void *)&address, sizeof(address)) > 0);'; do
        rescuer "$prelude alarm(20); rescue()"
        run -0 --separate-stderr shimmed CUDASHIM_LOG_TO=syslog ./rescuer
        logs "cudashim: $REMAP"
    done
}

@test "the log never lands in a data file that has descriptor 2" {
    for flags in O_RDWR 'O_RDWR | O_CLOEXEC' O_WRONLY 'O_WRONLY | O_APPEND | O_CLOEXEC'; do
        echo precious >data
        rescuer "close(2); if (open(\"data\", $flags) != 2) exit(2); rescue()"
        shimmed ./rescuer
        [[ $(<data) == precious ]]
    done
}

@test "nor at the end of a binary one, nor in any once the stream has been closed" {
    for flags in 'O_WRONLY | O_APPEND' 'O_WRONLY | O_TRUNC'; do
        : >data
        rescuer "close(2); if (open(\"data\", $flags) != 2) exit(2); write(2, \"a\\0b\", 3); rescue()"
        shimmed ./rescuer
        [[ $(wc -c <data) == 3 ]]
    done
    for mode in w a; do
        : >data
        rescuer "fclose(stderr); if (fileno(fopen(\"data\", \"$mode\")) != 2) exit(2); rescue()"
        shimmed ./rescuer
        [[ ! -s data ]]
    done
}

@test "a lock that the program holds on its standard error outlasts the log" {
    echo old >locked
    rescuer 'struct flock lock = {F_WRLCK}; fcntl(2, F_SETLK, &lock); rescue();
        fcntl(2, 36 /* F_OFD_GETLK */, &lock); sprintf(text, lock.l_type == F_UNLCK ? "lost" : "held")'
    [[ $(shimmed ./rescuer 2>>locked) == held ]]
    contains "$(<locked)" "cudashim: $REMAP"
}

@test "the log never lands in a connection that has descriptor 2" {
    rescuer 'int ends[2]; close(2); socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0, ends);
        rescue(); sprintf(text, "%d %d", ends[0], (int)read(ends[1], text + 9, 9))'
    run -0 shimmed ./rescuer
    [[ $output == "2 -1" ]]
}

@test "a standard error that is redirected to a file gets the log" {
    rescuer 'write(2, "first\n", 6); rescue()'
    shimmed ./rescuer 2>new
    echo old >appended && shimmed ./rescuer 2>>appended
    shimmed ./rescuer >shared 2>&1
    for file in new appended shared; do
        contains "$(<$file)" $'first\n'"cudashim: $REMAP"
    done
}

@test "so does one that was opened for update, unless the log would overwrite something" {
    rescuer 'rescue()'
    shimmed ./rescuer 2<>updated
    contains "$(<updated)" "cudashim: $REMAP"
    echo precious >data
    shimmed ./rescuer 2<>data
    [[ $(<data) == precious ]]
}

@test "a library that is simply absent is logged only on a machine with a driver" {
    copies /opt/cuda/lib64 cufft.so.11
    copies /gone cudart.so.13 cuda.so.1
    library plugin.so --needs "$ROOT/gone/libcudart.so.13"
    library partial.so --needs "$ROOT/gone/libcuda.so.1" --needs "$ROOT/opt/cuda/lib64/libcufft.so.11"
    UNPREDICTABLE=1 try open "$T/plugin.so" open "$T/partial.so"
    [[ $(grep -c failed <<<"$output") == 2 ]]
    silent
    try LD_LIBRARY_PATH=/driver open "$T/plugin.so"
    silent
    copies /driver cuda.so.1
    try LD_LIBRARY_PATH=/driver open "$T/plugin.so"
    [[ $stderr == "cudashim: libcudart.so.13 not found; try: cudashim fix $T/plugin.so" ]]
}

@test "a refusal ends in check where no download could help, and the command takes what it names" {
    kernel_driver 550.54.15
    copies /gone cudart.so.13
    library "it's here/module.so" --needs "$ROOT/gone/libcudart.so.13"
    try open "$T/it's here/module.so"
    logs "; try: cudashim check '"
    run -1 sandbox PATH="$BUILD:/usr/bin" sh -c "${stderr##*try: }"
    prints "update the NVIDIA driver"
}

@test "a standard error that the program has marked to close on exec gets the log, as under Node" {
    rescuer 'fcntl(2, F_SETFD, FD_CLOEXEC); rescue()'
    library libuv.so.1 --exports uv_disable_stdio_inheritance
    run -0 sandbox LD_PRELOAD="$SHIM $T/libuv.so.1" ./rescuer
    prints "cudashim: $REMAP"
}

@test "so does a temporary file that captures it, as pytest's does" {
    rescuer 'FILE *file = tmpfile(); dup2(fileno(file), 2); rescue(); pread(2, text, 998, 0)'
    run -0 shimmed ./rescuer
    prints "cudashim: $REMAP"
}

@test "a choice of a rule that was passed over is named, with the reason" {
    library "$ROOT/opt/bad/libcufft.so.11" --without cufftCreate
    copies /opt/good cufft.so.11
    rules <<<$'[libcufft.so.11]\nuse = /opt/bad/libcufft.so.11, /opt/good/libcufft.so.11'
    try open libcufft.so.11
    logs "-> /opt/good/libcufft.so.11" "test.conf:2 names /opt/bad/libcufft.so.11, which was passed over: lacks cufftCreate"
    rules <<<$'[libcufft.so.11]\nuse = /opt/gone/libcufft.so.11'
    try CUDASHIM_SEARCH=/opt/good open libcufft.so.11
    logs "-> /opt/good/libcufft.so.11" "names /opt/gone/libcufft.so.11, which was passed over: not found"
}
