#!/usr/bin/env bats
# cudashim run serves the programs that its command starts, and changes nothing else about them.

# shellcheck source=tests/lib/standin.bash
source "$BATS_TEST_DIRNAME/../lib/standin.bash"

STARTER=$BATS_FILE_TMPDIR/starter
NEW=/usr/local/cuda/lib64/libcublas.so.13

setup_file() {
    "${COMPILER[@]}" -o "$STARTER" "$BATS_TEST_DIRNAME/fixtures/starter.c"
}

# bin/app is for cuBLAS 11, on a machine with 13.
setup() {
    standin_setup
    library old/libcublas.so.11
    library "$CUDA/libcublas.so.13"
    program bin/app --needs old/libcublas.so.11 --imports cublasCreate_v2
}

needs_native_tools() {
    if cross_compiling; then skip "this machine's shell and tools cannot preload another processor's library"; fi
}

# served [NAME=VALUE...] run ARGUMENT...: bin/app ran, once, and its remap was logged once.
served() {
    shim PATH="$T/bin:/usr/bin" "$@"
    [[ $status == 0 && $output == "$NEW" && $stderr == "cudashim: libcublas.so.11 -> $NEW ("*"; for app)" ]]
}

# alike [NAME=VALUE...] CMD...: the output and the status are the same under run.
alike() {
    local variables=() without with
    while [[ $1 == [A-Z]*=* ]]; do
        variables+=("$1")
        shift
    done
    without=$(sandbox "${variables[@]}" "$@" 2>&1 || echo "status $?")
    with=$(sandbox "${variables[@]}" "$CUDASHIM" run -- "$@" 2>&1 || echo "status $?")
    diff <(echo "$without") <(echo "$with")
    output=$without
    echo "$output"
}

# cuda_program PATH CODE: needs a library that it finds, so that its start is planned.
cuda_program() {
    library own/libcurand.so.10
    code=$2 standin_compile "$1" own/libcurand.so.10 "-Wl,-rpath,$T/own"
}

@test "each exec and spawn function" {
    run -127 sandbox "$STARTER" execv bin/app
    for function in execl execle execv execve posix_spawn vfork; do
        served run "$STARTER" "$function" bin/app
    done
    for function in execlp execvp execvpe posix_spawnp; do
        served run "$STARTER" "$function" app
    done
}

@test "a spawn from a thread with the smallest stack" {
    code='#include <limits.h>
        #include <pthread.h>
        #include <spawn.h>
        #include <sys/wait.h>
        extern char **environ;
        void *start(void *argv) { pid_t pid; posix_spawnp(&pid, *(char **)argv, 0, 0, argv, environ); wait(0); return 0; }
        int main(int n, char **argv) {
            pthread_attr_t attributes;
            pthread_t thread;
            pthread_attr_init(&attributes);
            pthread_attr_setstacksize(&attributes, PTHREAD_STACK_MIN);
            return pthread_create(&thread, &attributes, start, argv + 1) || pthread_join(thread, 0);
        }' standin_compile threaded -pthread
    alike ./threaded "$OPENER" open libc.so.6
    prints "libc.so.6: /"
}

@test "fexecve too" {
    if cross_compiling; then skip "an exec of an open file is not served under the emulator"; fi
    served run "$STARTER" fexecve bin/app
}

@test "an exec of an open file starts that file, and leaves its descriptor as it would have" {
    needs_native_tools
    # shellcheck disable=SC2016 # For the program's shell.
    cuda_program bin/lister '#include <stdlib.h>
        int main(void) { return system("ls -v /proc/$PPID/fd"); }'
    printf '#!%s\n' "$T/bin/lister" >bin/script && chmod +x bin/script
    for flags in 0 O_CLOEXEC O_PATH; do
        code="#include <fcntl.h>
            #include <stdio.h>
            #include <unistd.h>
            int main(int n, char **argv, char **envp) {
                int fd = open(\"bin/linked\", $flags);
                unlink(\"bin/linked\");
                fexecve(fd, argv, envp);
                perror(0);
            }" standin_compile unlinker -D_GNU_SOURCE
        for file in lister script; do
            alike sh -c "cp bin/$file bin/linked && ./unlinker"
            [[ $flags$file == O_CLOEXECscript ]] || prints $'0\n1\n2'
        done
    done
}

@test "scripts, shells and launchers" {
    needs_native_tools
    printf '#!/bin/sh\nexec app\n' >bin/entrypoint
    printf '#!/usr/bin/env bash\ncd / && entrypoint; exit\n' >bin/outer
    printf '#!%s true\n' "$T/bin/app" >bin/interpreted
    echo app >bin/bare
    chmod +x bin/*
    for command in entrypoint outer bare "env interpreted" "env app" "nice app" "timeout 60 app" \
        "taskset 0xffffffff app" "$STARTER system app" "$STARTER popen app" "$CUDASHIM run env app"; do
        # shellcheck disable=SC2086 # The command is words.
        served run -- $command
    done
    served run -- sh -c app
    served run -- find bin -name app -exec {} ';'
}

@test "a child that is given an empty environment" {
    for function in execle execve posix_spawn; do
        served EMPTY=1 run "$STARTER" "$function" bin/app
    done
    needs_native_tools
    served run -- env -i bin/app
}

@test "a child's environment stays as empty as it was made" {
    cuda_program count 'extern char **environ; int main(void) { return *environ != 0; }'
    shim EMPTY=1 run "$STARTER" execve ./count
    [[ $status == 0 ]]
    silent
}

@test "a child's arguments, name, status, descriptors and ignored signals are its own" {
    cuda_program show '#include <fcntl.h>
        #include <signal.h>
        #include <stdio.h>
        int main(int n, char **v) {
            for (; *v; v++) printf("[%s]", *v);
            for (int fd = 3; fd < 20; fd++) printf("%d", fcntl(fd, F_GETFD));
            for (int s = 1; s < 32; s++) printf("%d", signal(s, SIG_DFL) == SIG_IGN);
            return 42;
        }'
    for function in execl execvp posix_spawn; do
        alike "$STARTER" "$function" ./show "--help 'a b'"
        prints "[./show][--help 'a b']" "status 42"
    done
    needs_native_tools
    # shellcheck disable=SC2016 # For that shell.
    alike bash -c 'trap "" PIPE; exec -a -other ./show "" $(seq 20000) 7</dev/null'
    prints "[-other][][1]" "[20000]"
}

@test "a program may start itself through /proc, and is supplied again" {
    code='#include <stdio.h>
        #include <unistd.h>
        const char *cublasCreate_v2(void);
        int main(int n, char **v) {
            if (n > 1) return puts(cublasCreate_v2()) < 0;
            execl("/proc/self/exe", *v, "--worker", (char *)0);
            return 9;
        }' standin_compile bin/again old/libcublas.so.11
    shim run bin/again
    [[ $status == 0 && $output == "$NEW" ]]
}

@test "a parent may remove what it has started, and sees one child and one signal for each" {
    needs_native_tools
    code='#include <signal.h>
        #include <spawn.h>
        #include <stdio.h>
        #include <sys/wait.h>
        #include <unistd.h>
        extern char **environ;
        static volatile int signals, strangers;
        static pid_t pid;
        static void count(int number, siginfo_t *info, void *context) { signals++, strangers += info->si_pid != pid; }
        int main(int n, char **v) {
            sigset_t child, none;
            sigemptyset(&none), sigemptyset(&child), sigaddset(&child, SIGCHLD);
            sigaction(SIGCHLD, &(struct sigaction){.sa_sigaction = count, .sa_flags = SA_SIGINFO}, 0);
            for (int i = 0, status; i < 20; i++) {
                link("bin/app", "bin/job");
                sigprocmask(SIG_BLOCK, &child, 0);
                if (i % 2) posix_spawn(&pid, "bin/job", 0, 0, v, environ);
                else if (!(pid = vfork())) execv("bin/job", v), _exit(9);
                unlink("bin/job");
                if (waitpid(-1, &status, __WALL) != pid || status || waitpid(-1, 0, __WALL | WNOHANG) != -1) return 1;
                sigprocmask(SIG_SETMASK, &none, 0);
            }
            printf("%d signals, %d from strangers\n", signals, strangers);
        }' standin_compile parent
    shim run ./parent
    [[ $status == 0 && $(grep -c "$NEW" <<<"$output") == 20 && ${lines[-1]} == "20 signals, 0 from strangers" ]]
}

@test "a child is supplied whichever standard descriptors are closed, and whatever signals are ignored" {
    needs_native_tools
    # shellcheck disable=SC2016 # For that shell.
    shim run -- bash -c 'trap "" CHLD; for closed in "<&- 2>&-" "<&- >&-" ">&- 2>&-"; do
        eval "(exec bin/app \"echo ran >>ran\" $closed)"; done'
    [[ $(grep -c ran ran) == 3 ]]
}

@test "a program that has a new namespace for its children can still make its first" {
    needs_native_tools
    sandbox unshare -rp true || skip "cannot make a namespace here"
    cuda_program forker '#include <unistd.h>
        int main(void) { return fork() < 0; }'
    shim run -- unshare -rp ./forker
    [[ $status == 0 ]]
}

@test "a child below min_version does not start" {
    library old/libcutensor.so.2.5.0 --soname libcutensor.so.2 && ln -s libcutensor.so.2.5.0 old/libcutensor.so.2
    program dated --needs old/libcutensor.so.2 --imports cutensorGetVersion --runpath "$T/old"
    rules <<<$'[libcutensor.so.2]\nmin_version = 2.6'
    for function in execv posix_spawn; do
        shim run "$STARTER" $function ./dated
        prints "failed: Can not access a needed shared library"
        logs "below min_version 2.6"
    done
}

@test "exec's usual errors reach the caller" {
    cp bin/app unmarked && chmod -x unmarked
    echo 'echo text' >text && printf '#!/no/interpreter\n' >orphan && printf '#!%s\n' "$T/loop" >loop
    chmod +x text orphan loop
    for file in ./none ./bin ./unmarked ./text ./orphan ./loop; do
        alike "$STARTER" execve "$file"
        prints "failed: "
        alike "$STARTER" posix_spawn "$file"
    done
    alike "$STARTER" execvp none
    prints "No such file"
}

@test "the error for an executable whose loader is missing reaches the caller" {
    needs_native_tools
    program foreign --needs old/libcublas.so.11 --link -Wl,-I/no/loader
    alike CUDASHIM_LOG_LEVEL=off "$STARTER" posix_spawn ./foreign
    prints "failed: No such file"
}

@test "a child's preload runs in the child alone" {
    library libmine.so
    cuda_program fine 'int main(void) { return 0; }'
    needs_native_tools
    shim run -- env RAN="$T/ran" LD_PRELOAD="$T/libmine.so" ./fine
    [[ $status == 0 && $(grep -c libmine ran) == 1 ]]
}

@test "a child's preload may need the child's own symbols" {
    needs_native_tools
    library libplugin.so --code 'extern int hosts_own; int *use = &hosts_own;'
    program host --needs "$CUDA/libcublas.so.13" --runpath "$CUDA" --code 'int hosts_own;' --link -rdynamic
    alike env LD_PRELOAD="$T/libplugin.so" ./host
    [[ -z $output ]]
}

@test "the loader's trace is of the child" {
    needs_native_tools
    cuda_program fine 'int main(void) { return 0; }'
    shim run -- env LD_TRACE_LOADED_OBJECTS=1 ./fine
    prints "libcurand.so.10 => $T/own/"
}

@test "a child keeps its own copy, even in its parent's directory" {
    needs_native_tools
    program bin/child --needs old/libcublas.so.11 --imports cublasCreate_v2 --runpath "$T/old"
    shim run bin/app bin/child
    [[ ${lines[*]} == "$NEW old/libcublas.so.11" ]]
}

@test "each child gets what it lacks, and the variables do not pile up" {
    needs_native_tools
    library "$CUDA/libcurand.so.10"
    program bin/child --needs "$CUDA/libcurand.so.10" --imports curandGetVersion
    shim LD_LIBRARY_PATH=/mine run bin/app "bin/child 'bin/app \"printenv LD_LIBRARY_PATH\"'"
    [[ ${lines[*]} == "$NEW /usr/local/cuda/lib64/libcurand.so.10 $NEW /mine" ]]
}

@test "a child finds the wheels of the Python that started it" {
    mkdir -p venv/bin && cp "$STARTER" venv/bin/python3.12 && echo "home = /nowhere" >venv/pyvenv.cfg
    wheel=venv/lib/python3.12/site-packages/nvidia/cu13/lib/libcudart.so.13
    library "$wheel"
    program server --needs "$wheel" --imports cudaMalloc
    run -127 sandbox "$CUDASHIM" run "$STARTER" posix_spawn ./server
    shim run venv/bin/python3.12 posix_spawn ./server
    [[ $output == "$wheel" ]]
    shim run venv/bin/python3.12 execv "$OPENER" open libcudart.so.13
    loads libcudart.so.13 "$T/$wheel"
}

@test "a child that cannot be served is explained, and glibc's failure stands" {
    library old/libcudnn.so.8
    program broken --needs old/libcudnn.so.8
    run -127 sandbox "$CUDASHIM" run "$STARTER" posix_spawn ./broken
    prints "cudashim: libcudnn.so.8 not found" "libcudnn.so.8: cannot open shared object file"
}

@test "children still start once the command has been uninstalled" {
    needs_native_tools
    mkdir tool && cp "$CUDASHIM" "$BUILD"/libcudashim*.so tool
    cuda_program fine 'int main(void) { return 42; }'
    run -42 sandbox tool/cudashim run -- sh -c 'rm tool/cudashim && ./fine'
    [[ -z $output ]]
}

@test "the command may lie in a directory that the loader's variables cannot name" {
    mkdir 'my: tools' && cp "$CUDASHIM" "$BUILD"/libcudashim*.so 'my: tools'
    CUDASHIM="$T/my: tools/cudashim" served run "$STARTER" execv bin/app
}

@test "a child may lie in such a directory" {
    for dir in 'my apps' a:b 'a;b'; do
        mkdir "$dir" && cp bin/app "$dir"
        served run "$STARTER" execv "$dir/app"
    done
}

@test "a child can opt out, and the plain preload follows no exec" {
    run -127 shimmed "$STARTER" execv bin/app
    needs_native_tools
    run -127 sandbox "$CUDASHIM" run -- env CUDASHIM_DISABLE=yes bin/app
    [[ $output != *cudashim:* ]]
}
