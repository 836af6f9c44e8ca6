#!/usr/bin/env bats
# Who is asking: Python code under ctypes, and what shows the generation that a caller means.

# shellcheck source=tests/hermetic/fixtures/machine.bash
source "$BATS_TEST_DIRNAME/fixtures/machine.bash"

setup() {
    standin_setup
}

# Python, with CUDA 12 on the loader's path and 13 merely installed, or the other way round.
selected() {
    venv
    copies /opt/cuda-12/lib64 cublas.so.12 cufft.so.11
    copies /opt/cuda-13/lib64 cublas.so.13 cufft.so.12
    SELECTED=LD_LIBRARY_PATH=/opt/cuda-$1/lib64
}

# Python, with only CUDA 13, which is on the loader's path.
only_13() {
    venv
    copies /opt/cuda/lib64 cublas.so.13
    SELECTED=LD_LIBRARY_PATH=/opt/cuda/lib64
}

OLDEST_FIRST="print(next(v for v in (11, 12, 13) if loads('libcublas.so.%d' % v)))"

@test "a probe from a table in another module keeps the selected toolkit" {
    selected 12
    source_file names.py <<<"BLAS = 'libcublas.so.13', 'libcublas.so.12'
FFT = ['libcufft.so.12', 'libcufft.so.11']"
    py_undisturbed "$SELECTED" "import names
print([next(filter(loads, table)) for table in (names.BLAS, names.FFT)])"
    prints "['libcublas.so.12', 'libcufft.so.11']"
    silent
}

@test "so does one from a module's constants, a set or a dictionary" {
    selected 12
    source_file finder.py <<<"from ctypes import CDLL
NEW = 'libcublas.so.13'
OLD = 'libcublas.so.12'
def find():
    try:
        return CDLL(NEW)._name
    except OSError:
        return CDLL(OLD)._name"
    py_undisturbed "$SELECTED" "import finder
print(finder.find())
print([name for name in {'libcufft.so.12', 'libcufft.so.11'} if loads(name)])
print([key for key, name in {'new': 'libcufft.so.12', 'old': 'libcufft.so.11'}.items() if loads(name)])"
}

@test "so does one that has a function for each major" {
    selected 12
    source_file finder.py <<<"from ctypes import CDLL
def new():
    return CDLL('libcublas.so.13')
def old():
    return CDLL('libcublas.so.12')
def find():
    try:
        return new()._name
    except OSError:
        return old()._name"
    py_undisturbed "$SELECTED" "import finder; print(finder.find())"
}

@test "a probe of composed names, oldest first, finds the major that is there" {
    only_13
    source_file majors.py <<<"ALL = range(10, 20)"
    py_undisturbed "$SELECTED" "$OLDEST_FIRST"
    [[ $output == 13 ]]
    py_undisturbed "$SELECTED" "import majors; print([v for v in majors.ALL if loads(f'libcublas.so.{v}')])"
}

@test "also in a file that has one of those names for another purpose" {
    only_13
    py_undisturbed "$SELECTED" "def complain():
    sys.exit('libcublas.so.12 or newer is required')
$OLDEST_FIRST"
}

@test "a probe is not misled by an earlier rescue" {
    selected 13
    source_file needy.py <<<"import ctypes; ctypes.CDLL('libcublas.so.12')"
    STATUS=0 py "$SELECTED" "import needy; $OLDEST_FIRST"
    [[ $output == 13 ]]
}

@test "a literal name is a need, as text or bytes, and the log names the script" {
    only_13
    for literal in "'libcublas.so.12'" "b'libcublas.so.12'"; do
        STATUS=0 py "$SELECTED" "print(answer(CDLL(os.fsdecode($literal)), 'cublasCreate_v2'))"
        prints /opt/cuda/lib64/libcublas.so.13
        logs "; for app.py)"
    done
}

@test "so is a constant of the module, whose package the log names" {
    only_13
    source_file speech/blas.py <<<"import ctypes
NAME = 'libcublas.so.12'
def load():
    return ctypes.cdll.LoadLibrary(NAME)"
    STATUS=0 py "$SELECTED" "import speech.blas; speech.blas.load()"
    logs "libcublas.so.12 -> /opt/cuda/lib64/libcublas.so.13" "; for speech)"
}

@test "a composed name still gets the environment's wheel" {
    venv
    copies /opt/cuda/lib64 nvrtc.so.13 nvrtc-builtins.so.13.0
    wheel 12 cuda_nvrtc nvrtc.so.12 nvrtc-builtins.so.12.0
    STATUS=0 py LD_LIBRARY_PATH=/opt/cuda/lib64 "major = 12; print(answer(CDLL(f'libnvrtc.so.{major}'), 'nvrtcVersion'))"
    prints "$WHEEL/libnvrtc.so.12"
}

@test "the environment is sys.path as it is at the time" {
    venv
    SITE=/opt/layer wheel 12 cufft cufft.so.11
    STATUS=0 py "assert not loads('libcufft.so.11')
sys.path += [None, b'/opt', 7, '/opt/layer']
print(answer(CDLL('libcufft.so.11'), 'cufftCreate'))"
    prints "$WHEEL/libcufft.so.11"
}

@test "a script with a path to fall back on gets that file" {
    selected 12
    copies /opt/own cufft.so.12
    py_undisturbed "print(answer(loads('libcufft.so.12') or CDLL('/opt/own/libcufft.so.12'), 'cufftCreate'))"
}

@test "each thread's own frames count" {
    only_13
    source_file needy.py <<<"import ctypes
def load():
    return ctypes.CDLL('libcublas.so.12')"
    STATUS=0 py "$SELECTED" "import needy, threading
def probe():
    $OLDEST_FIRST
def need():
    print(answer(needy.load(), 'cublasCreate_v2'))
for work in probe, need:
    thread = threading.Thread(target=work)
    thread.start()
    thread.join()"
    [[ $output == $'13\n/opt/cuda/lib64/libcublas.so.13' ]]
}

@test "cffi's frames are passed over, like those of ctypes" {
    only_13
    opener "$ROOT$SITE/_cffi_backend.so"
    source_file cffi/api.py <<<"import ctypes
def dlopen(name):
    return ctypes.PyDLL('$SITE/_cffi_backend.so').opener_open(name.encode(), 2)"
    py_undisturbed "$SELECTED" "import cffi.api; loads = cffi.api.dlopen; $OLDEST_FIRST"
    STATUS=0 py "$SELECTED" "import cffi.api; cffi.api.dlopen('libcublas.so.12')"
    logs "libcublas.so.12 -> " "; for app.py)"
}

# bridge: a library whose calls count as those of ctypes, and that can use the interpreter.
bridge() {
    library "$ROOT/opt/_ctypes_bridge.so" --link -ldl --link -pthread --code '
        #include <dlfcn.h>
        #include <pthread.h>
        extern void *PyExc_KeyError;
        void PyErr_SetString(void *, const char *), *PyThreadState_Get(void), *PyThreadState_Swap(void *);
        void *Py_NewInterpreter(void), Py_EndInterpreter(void *);
        int PyRun_SimpleStringFlags(const char *, void *);
        static void *get(void *name) { void *volatile handle = dlopen(name, RTLD_NOW); return handle; }
        void raising(char *name) { PyErr_SetString(PyExc_KeyError, "pending"); get(name); }
        int in_thread(char *name) {
            pthread_t thread;
            void *handle;
            pthread_create(&thread, NULL, get, name);
            pthread_join(thread, &handle);
            return handle != NULL;
        }
        void in_subinterpreter(const char *code) {
            void *outer = PyThreadState_Get(), *inner = Py_NewInterpreter();
            PyRun_SimpleStringFlags(code, NULL);
            Py_EndInterpreter(inner);
            PyThreadState_Swap(outer);
        }'
    BRIDGE="ctypes.PyDLL('/opt/_ctypes_bridge.so')"
}

@test "a pending exception is left as it was, and an audit hook may forbid reading frames" {
    only_13
    bridge
    STATUS=0 py "$SELECTED" "try:
    $BRIDGE.raising(b'libcublas.so.12')
except KeyError as error:
    print(error)"
    [[ $output == "'pending'" ]]
    logs "; for app.py)"
    STATUS=0 py "$SELECTED" "def forbid(event, arguments):
    if event == 'object.__getattr__':
        raise RuntimeError(event)
getattr(sys, 'addaudithook', id)(forbid)
CDLL('libcublas.so.12')"
}

@test "a thread that does not hold the interpreter is rescued without it, after a subinterpreter too" {
    only_13
    copies /opt/cuda/lib64 cufft.so.12
    bridge
    STATUS=0 py "$SELECTED" "$BRIDGE.in_subinterpreter(b'pass')
assert $BRIDGE.in_thread(b'libcublas.so.12')
assert CDLL('/opt/_ctypes_bridge.so').in_thread(b'libcufft.so.11')"
    logs "libcublas.so.12 -> " "libcufft.so.11 -> "
    [[ $stderr != *app.py* ]]
}

@test "a probe in a subinterpreter is a probe" {
    only_13
    bridge
    source_file prober.py <<<"import ctypes
for major in 11, 12, 13:
    try:
        ctypes.CDLL('libcublas.so.%d' % major)
        print(major, flush=True)
    except OSError:
        pass"
    py_undisturbed "$SELECTED" "$BRIDGE.in_subinterpreter(b'import prober')"
    [[ $output == 13 ]]
}

@test "a rule's caller may be a distribution, the name that is imported, or a file" {
    venv
    library "$ROOT/opt/new/libfoo.so.2"
    source_file speech/native.py <<<"import ctypes; ctypes.CDLL('libfoo.so.1')"
    source_file speech/__init__.py </dev/null
    package fast-speech 1.0 speech/__init__.py speech/native.py
    for caller in fast-speech speech native.py; do
        rules <<<$'[libfoo.so.1]\nuse = /opt/new/libfoo.so.2\n'"caller = $caller"
        STATUS=0 py "assert not loads('libfoo.so.1'); import speech.native"
        logs "libfoo.so.1 -> /opt/new/libfoo.so.2" "; for speech)"
    done
    rules <<<$'[libfoo.so.1]\nuse = /opt/new/libfoo.so.2\ncaller = other'
    STATUS=1 py "import speech.native"
}

@test "also a distribution that is a single module" {
    venv
    library "$ROOT/opt/new/libfoo.so.2"
    source_file speech.py <<<"import ctypes; ctypes.CDLL('libfoo.so.1')"
    package fast-speech 1.0 speech.py
    rules <<<$'[libfoo.so.1]\nuse = /opt/new/libfoo.so.2\ncaller = fast-speech'
    STATUS=0 py "import speech"
}

@test "a rule's caller may be the package of a native module" {
    library "$ROOT/opt/new/libfoo.so.1"
    library "$ROOT$SITE/speech/_ext.so" --needs "$ROOT/opt/new/libfoo.so.1"
    library "$ROOT$SITE/vision/_ext.so" --needs "$ROOT/opt/new/libfoo.so.1"
    package fast-speech 1.0 speech/_ext.so
    rules <<<$'[libfoo.so.1]\nuse = /opt/new/libfoo.so.1\ncaller = fast-speech'
    STATUS=1 try open "$SITE/vision/_ext.so"
    STATUS=0 try open "$SITE/speech/_ext.so"
}

@test "an unversioned name never gets a major that lacks the functions that the caller names" {
    copies /opt/cuda/lib64 cudnn.so.9 cudnn_graph.so.9
    opener old --string libcudnn.so --string cudnnSetRNNDescriptor_v6 --string cudnnRNNForwardTraining
    OPENER=$T/old try open libcudnn.so
    refuses libcudnn.so
    copies /opt/cuda-11/lib64 cudnn.so.8 cudnn_ops_infer.so.8 cudnn_cnn_infer.so.8
    OPENER=$T/old try open libcudnn.so
    loads libcudnn.so /opt/cuda-11/lib64/libcudnn.so.8
}

@test "those functions show the generation of the caller's other libraries too" {
    copies /opt/cuda-13/lib64 cufft.so.12
    copies /opt/cuda-11/lib64 cufft.so.10
    opener old --string cusparseScsr2dense --string cublasGetVersion_v2 --string cusparseCcsrgemm2
    OPENER=$T/old try CUDA_HOME=/opt/cuda-13 open libcufft.so
    loads libcufft.so /opt/cuda-11/lib64/libcufft.so.10
}

@test "a major that a caller was refused is not supplied to it under the plain name" {
    copies /opt/cuda/lib64 cupti.so.13
    opener libplugin.so
    try open "$T/libplugin.so" via open libcupti.so.12 open libcupti.so
    refuses libcupti.so
    try open libcupti.so.12 open "$T/libplugin.so" via open libcupti.so
    loads libcupti.so /opt/cuda/lib64/libcupti.so.13
}

@test "a string that is no release shows nothing" {
    copies /opt/cuda/lib64 nvrtc.so.12 nvrtc-builtins.so.12.8
    opener app --string libnvrtc.so --string libnvrtc.so.1
    OPENER=$T/app try open libnvrtc.so
    loads libnvrtc.so /opt/cuda/lib64/libnvrtc.so.12
}

@test "an unversioned name follows the selected toolkit, and before that the caller's package" {
    copies /opt/apps/12.8/lib64 cublas.so.12
    copies /opt/apps/13.0/lib64 cublas.so.13
    rules <<<$'[cudashim]\nsearch = /opt/apps/*/lib64'
    for version in 12.8 13.0; do
        try CUDA_HOME=/opt/apps/$version open libcublas.so
        loads libcublas.so "/opt/apps/$version/lib64/libcublas.so.${version%.*}"
    done
    opener "$ROOT$SITE/arrays/_core.so"
    package arrays-cuda12x 1.0 arrays/_core.so
    try CUDA_HOME=/opt/apps/13.0 open "$SITE/arrays/_core.so" via open libcublas.so
    loads libcublas.so /opt/apps/12.8/lib64/libcublas.so.12
}

@test "a wheel is found that is installed for the user while Python runs" {
    venv
    library staged/nvidia/curand/lib/libcurand.so.10
    run -0 --separate-stderr shimmed "${PYTHON:-/usr/bin/python3}" -c "import ctypes, os, site, sys
assert site.getusersitepackages() not in sys.path
os.renames('staged', site.getusersitepackages())
ctypes.CDLL('libcurand.so.10')"
    logs "libcurand.so.10 -> $T/home/.local/lib/"
}
