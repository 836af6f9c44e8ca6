#!/usr/bin/env bats
# What `check` reads of an environment: dist-info, conda-meta and .pth files, sound or damaged.
# bats file_tags=packages

# shellcheck source=tests/lib/wheels.bash
source "$BATS_TEST_DIRNAME/../lib/wheels.bash"

setup() {
    standin_setup
    venv
}

# A package that is fine only if both of its files are understood: it loads a required wheel first.
needy() {
    wheel nvidia-cuda-runtime-cu12 12.8.90 cuda_runtime libcudart.so.12
    package my-kernels 1.0 nvidia-cuda-runtime-cu12==12.8.90
    module ops/_C.so libcudart.so.12
}

kernels() {
    package kernels 1.0
    module kernels/_C.so libcudart.so.12
}

@test "the JSON has each package that uses CUDA, the worst last, and keeps its other members" {
    torch 13
    kernels
    package plain 2.0
    module plain/_C.so
    check 1 --json
    json 'keys == ["aliases", "driver", "files", "findings", "fix", "gpus", "packages", "paths", "status"]'
    json '.packages == [
        {name: "torch", version: "2.11.0", cuda: 13, status: "ok", message: null, path: "'"$SITE"'"},
        {name: "kernels", version: "1.0", cuda: 12, status: "broken",
         message: "libcudart.so.12 is missing", path: "'"$SITE"'"}]'
    json '.findings[0] | keys == ["kind", "message", "name", "needed_by", "path", "severity"]'
}

@test "one cause in two packages is one finding" {
    kernels
    package other 1.0
    module other/_C.so libcudart.so.12
    check 1 --json
    verdict kernels broken
    verdict other broken
    json '[.findings[].needed_by | length] == [2]'
}

@test "a wheel is taken as loaded first only if it is required on this platform" {
    needy
    while IFS='|' read -r expected requirement; do
        printf 'Name: my-kernels\nRequires-Dist: %s\n' "$requirement" >"$INFO/METADATA"
        check 0 --json
        verdict my-kernels "$expected"
    done <<'END'
ok|NVIDIA_Cuda.Runtime--cu12 (>=12.1)
ok|nvidia-cuda-runtime-cu12[x]~=12.0;platform_system=="Linux"
ok|nvidia-cuda-runtime-cu12; sys_platform != "darwin"
rescued|nvidia-cuda-runtime-cu12; sys_platform == "win32"
rescued|nvidia-cuda-runtime-cu12; platform_machine == "ppc64le"
rescued|nvidia-cuda-runtime-cu12; extra == "cuda"
rescued|nvidia-cuda-runtime-cu12-docs
END
}

@test "a pin for another platform is not the one to fetch" {
    package kernels 1.0 'nvidia-cuda-runtime-cu12==12.1.105; sys_platform != "linux"' \
        'nvidia-cuda-runtime-cu12==12.8.90; sys_platform == "linux"'
    module kernels/_C.so libcudart.so.12
    would_fetch nvidia-cuda-runtime-cu12==12.8.90
}

@test "METADATA and RECORD read alike however they were saved" {
    needy
    cp -r "$INFO" sound
    # shellcheck disable=SC2016 # For sed.
    for edit in 's/$/\r/' '1s/^/\xef\xbb\xbf/' 's/$/ /' 's/^Requires-Dist: /requires-dist:/' \
        's/^\(ops[^,]*\)/"\1"/' '$a\\nRequires-Dist: ,,' '1a Summary: caf\xe9,,'; do
        for file in METADATA RECORD; do
            sed "$edit" "sound/$file" >"$INFO/$file"
        done
        check 0 --json
        verdict my-kernels ok
        silent
    done
}

@test "a RECORD whose fields are all quoted is read too" {
    needy
    sed -i 's/[^,]*/"&"/g' "$INFO/RECORD"
    check 0 --json
    verdict my-kernels ok
}

@test "a damaged METADATA or RECORD costs that package's detail, with a message" {
    torch 13
    kernels
    for file in METADATA RECORD; do
        mv "$INFO/$file" sound
        for damage in true touch mkdir mkfifo "truncate -s 9" "truncate -s 65M" "cp $OPENER" "ln -s $file"; do
            $damage "$INFO/$file"
            check 1 --json
            verdict torch ok
            verdict kernels broken
            logs "$INFO/$file" "kernels is judged with less detail"
            rm -rf "${INFO:?}/$file"
        done
        mv sound "$INFO/$file"
    done
}

@test "a RECORD that is cut short still leaves the package its name" {
    kernels
    truncate -s -20 "$INFO/RECORD"
    check 1 --json
    verdict kernels broken
    logs "$INFO/RECORD"
}

@test "text from a package's metadata never becomes part of a command" {
    torch 13
    # shellcheck disable=SC2016 # Not to be expanded.
    package kernels 1.0 'nvidia-cuda-runtime-cu12==12.8$(id)' 'nvidia-cuda-runtime-cu12 @ file:///x.whl' '--pre'
    module kernels/_C.so libcudart.so.12
    would_fetch nvidia-cuda-runtime-cu12
}

@test "a leftover dist-info without files does not take over from the installed one" {
    kernels
    mkdir "$SITE"/{kernels-0.9,kernels-1.1,~ernels-0.8,odd}.dist-info
    check 1 --json
    json '[.packages[] | [.name, .version]] == [["kernels", "1.0"]]'
}

@test "a wheel that overwrote another is named, with the pin to reinstall" {
    torch 13
    package nvidia-nccl-cu12 2.29.3
    echo more >>"$SITE/nvidia/nccl/lib/libnccl.so.2"
    owns nvidia/nccl/lib/libnccl.so.2
    check 1 --strict
    prints "nvidia-nccl-cu12 2.29.3 has overwritten the files of nvidia-nccl-cu13 2.29.7" \
        "install 'nvidia-nccl-cu13==2.29.7' --no-deps --force-reinstall"
    copies "$SITE/nvidia/nccl/lib" libnccl.so.2
    check 0 --strict
}

@test "conda-meta names the packages of an environment, programs too" {
    conda_env
    copies "$CONDA_ENV/lib" libcudart.so.12
    program "$CONDA_ENV/bin/llama" --needs "$(stock libcudart.so.12)" --rpath "\$ORIGIN/../lib"
    library "$SITE/fft/_C.so" --needs "$(stock libcufft.so.11)"
    conda_package cuda-cudart 12.9.79 "" lib/libcudart.so.12
    conda_package llama.cpp 7880 "cuda-cudart >=12.9" bin/llama
    conda_package py-fft 1.0 python "${SITE#"$CONDA_ENV"/}/fft/_C.so"
    check 1 --json
    json '[.packages[] | [.name, .version, .cuda, .status]] ==
        [["llama-cpp", "7880", 12, "ok"], ["py-fft", "1.0", 12, "broken"]]'
}

@test "a damaged file in conda-meta costs that package's detail, with a message" {
    conda_env
    library "$SITE/fft/_C.so" --needs "$(stock libcufft.so.11)"
    conda_package py-fft 1.0 python "${SITE#"$CONDA_ENV"/}/fft/_C.so"
    truncate -s 30 "$CONDA_ENV"/conda-meta/py-fft-*
    check 1 --json
    finds broken missing libcufft.so.11
    logs "py-fft is judged with less detail"
}

@test "a conda environment's libraries are checked, though no program links them" {
    conda_env
    library "$CONDA_ENV/lib/libxgboost.so" --needs "$(stock libcudart.so.12)"
    conda_package libxgboost 3.2.0 "" lib/libxgboost.so
    check 1 --json
    verdict libxgboost broken
}

@test "the environment that the command is installed in is the default, unless another is active" {
    kernels
    cp "$CUDASHIM" "$VENV/bin"
    CUDASHIM=$VENV/bin/cudashim ACTIVE=
    check 1
    venv "$T/other"
    check 0
}

@test "layers behind a .pth file are part of the environment, as uv writes them too" {
    SITE=$T/layer kernels
    for line in "$T/layer" $'# A comment\r\n../../../../layer\r' \
        "import site; site.addsitedir(\"$T/none\"); site.addsitedir(\"$T/layer\")"; do
        echo "$line" >"$SITE/layer.pth"
        echo "$SITE" >layer/back.pth
        check 1 --json
        verdict kernels broken
    done
}

@test "a line of a .pth file that is commented out adds no layer" {
    SITE=$T/layer kernels
    echo "# import site; site.addsitedir('$T/layer')" >"$SITE/layer.pth"
    check 0
}

@test "an extension in a layer is judged against the host beneath" {
    torch 13
    base=$SITE
    venv "$T/overlay"
    echo "import site; site.addsitedir(\"$base\")" >"$SITE/_uv_ephemeral_overlay.pth"
    package vision 0.25.0
    module vision/_C.so libcudart.so.12 libtorch_cuda.so --imports "$STRUCT_GETTER"
    check 1 --json
    verdict torch ok
    finds broken host vision
}

@test "a package that an earlier layer hides is not judged" {
    kernels
    base=$SITE
    venv "$T/overlay"
    echo "import site; site.addsitedir(\"$base\")" >"$SITE/_uv_ephemeral_overlay.pth"
    package kernels 2.0
    module kernels/_C.so
    touch {"$base","$SITE"}/kernels/__init__.py
    check 0
}

@test "a hard link is judged in each environment" {
    venv "$T/a"
    wheel nvidia-cuda-runtime-cu12 12.8.90 cuda_runtime libcudart.so.12
    package kernels 1.0
    module kernels/_C.so libcudart.so.12 --runpath "\$ORIGIN/../nvidia/cuda_runtime/lib"
    cp -al a b && rm -r b/lib/*/site-packages/nvidia*
    ACTIVE='' check 1 --json a b
    json '[.packages[] | [.status, (.path | contains("/b/lib/"))]] == [["ok", false], ["broken", true]]'
}

@test "a conda library is checked although it has only a versioned name" {
    conda_env
    library "$CONDA_ENV/lib/libfoo.so.3" --needs "$(stock libcudart.so.12)"
    conda_package libfoo 3.2.0 "" lib/libfoo.so.3
    check 1 --json
    verdict libfoo broken
}

@test "a single module that an earlier layer hides is not judged" {
    package kernels 1.0
    module kernels.so libcudart.so.12
    check 1
    base=$SITE
    venv "$T/overlay"
    echo "import site; site.addsitedir(\"$base\")" >"$SITE/_uv_ephemeral_overlay.pth"
    package kernels 2.0
    module kernels.so
    check 0
}

@test "a pin for another os_name is not the one to fetch" {
    package kernels 1.0 'nvidia-cuda-runtime-cu12==12.1.105; os_name == "nt"' \
        'nvidia-cuda-runtime-cu12==12.8.90; os_name == "posix"'
    module kernels/_C.so libcudart.so.12
    would_fetch nvidia-cuda-runtime-cu12==12.8.90
}
