# shellcheck shell=bash disable=SC2034 # For the tests.
# For each distribution, code for $PROBE that takes it as far into its CUDA libraries as it goes
# without a GPU, and fails if it would fail on one. Each goes through the package's own loader.

declare -gA REACH

REACH[torch]="
import torch
CDLL(Path(torch.__file__).parent / 'lib/libtorch_cuda_linalg.so')
print(torch.version.cuda, torch.cuda.nccl.version(), torch.cuda.is_available())
assert torch.backends.cudnn.version() and cudnn_tensor_bytes('libcudnn.so.9') == 480"

REACH[torchvision]="
import torch, torchvision
print(torchvision.ops.nms(torch.tensor([[0.0, 0, 1, 1]]), torch.ones(1), 0.5))"

REACH[torchaudio]="
import torch, torchaudio
print(torchaudio.functional.lfilter(torch.ones(2), torch.ones(1), torch.ones(1)))"

# With no GPU it takes its build for the CPU, so it is told of one.
REACH[bitsandbytes]="
import torch
from bitsandbytes import cextension, cuda_specs
cextension.get_cuda_specs = lambda: cuda_specs.CUDASpecs(
    (8, 0), cuda_specs.get_cuda_version_string(), cuda_specs.get_cuda_version_tuple())
assert cextension.get_native_library().compiled_with_cuda"

# It opens cuBLAS from wrappers that have cuBLAS's own names, and bundles cuDNN without its parts.
REACH[ctranslate2]="
import ctranslate2
libs = Path(ctranslate2.__file__).parent.parent / 'ctranslate2.libs'
print(CDLL(*libs.glob('libctranslate2*')).cublasSetStream_v2(None, None))
assert cudnn_tensor_bytes(*libs.glob('libcudnn*')) == 480"

# With no GPU, a provider that loaded gets as far as cudart's error.
REACH[onnxruntime-gpu]="
import onnxruntime, onnxruntime.datasets
model = onnxruntime.datasets.get_example('mul_1.onnx')
try:
    onnxruntime.InferenceSession(model, providers=['CUDAExecutionProvider'], enable_fallback=False)
except RuntimeError as error:
    assert 'CUDA failure' in str(error), error
else:
    raise OSError('the CUDA provider did not load')"

REACH[cupy]="
import cupy
from cupy.cuda import cufft, compiler
from cupy_backends.cuda.libs import cublas, curand, cusolver, cusparse, nvrtc
print(cufft.getVersion(), cusolver._getVersion(), nvrtc.getVersion())
program = nvrtc.createProgram('__global__ void nothing() {}', 'nothing.cu', [], [])
nvrtc.compileProgram(program, [])"
REACH[cupy-cuda12x]=${REACH[cupy]}
REACH[cupy-cuda13x]=${REACH[cupy]}

REACH[cuda-bindings]="
from cuda.bindings import nvjitlink, nvrtc
print(nvrtc.nvrtcVersion(), nvjitlink.version())"

REACH[numba-cuda]="
from numba import cuda, float32
def twice(x):
    x[0] *= 2
assert '.entry' in cuda.compile_ptx(twice, (float32[:],), cc=(8, 0))[0]"

# The plugin checks each library's version, and only then asks for a GPU.
REACH[jax-cuda12-plugin]="
import jax_plugins.xla_cuda12 as plugin
try:
    plugin.initialize()
except RuntimeError as error:
    assert 'cuInit' in str(error), error
print(plugin.cuda_versions.cusolver_get_version())
assert cudnn_tensor_bytes('libcudnn.so.9') == 480"

# TensorFlow calls this once it has found a GPU, and leaves the GPU unused if it fails. The result
# is an absl::Status, in which 1 means success.
REACH[tensorflow]="
import tensorflow
framework = CDLL(Path(tensorflow.__file__).parent / 'libtensorflow_framework.so.2')
status = c_uint64()
framework._ZN3tsl8internal9DsoLoader22TryDlopenCUDALibrariesEv(byref(status))
assert status.value == 1, 'Cannot dlopen some GPU libraries'"

REACH[paddlepaddle-gpu]="
import paddle
assert paddle.base.core.cudnn_version() > 0
for name in 'Cublas CublasLt CUFFT Curand Cusolver Cusparse NVRTC'.split():
    function = f'Get{name}DsoHandle'
    load = CDLL('libphi.so')[f'_ZN3phi7dynload{len(function)}{function}Ev']
    load.restype = c_void_p
    assert load(), name"

# Its import only warns of a library that does not load.
REACH[xformers]="
import torch
from xformers import _cpp_lib
assert not _cpp_lib._cpp_library_load_exception, _cpp_lib._cpp_library_load_exception
torch.ops.load_library(Path(_cpp_lib.__file__).parent / 'flash_attn_3/_C.so')"

REACH[faiss-gpu-cu12]="
import faiss
assert 'GPU' in faiss.get_compile_options()"

# To train on several GPUs, its Python code finds NCCL's wheel and passes the path down.
REACH[xgboost]="
import xgboost
assert xgboost.build_info()['USE_CUDA']
print(version(xgboost.collective._find_nccl(), 'ncclGetVersion'))"

# Its compiler is linked in.
REACH[warp-lang]="
import warp
warp.init()
source, cubin = Path.home() / 'twice.cu', Path.home() / 'twice.cubin'
source.write_text('__global__ void twice(float *x) { *x *= 2; }')
warp._src.build.build_cuda(str(source), 80, str(cubin), pch_dir=None)
assert cubin.read_bytes()[1:4] == b'ELF'"

REACH[llama-cpp]="
import subprocess
subprocess.run(['llama-cli', '--version'], check=True)"
