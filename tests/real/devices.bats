#!/usr/bin/env bats
# shellcheck disable=SC2154 # bats's `run` sets $output.
# What is read from fat binaries, against NVIDIA's own reader.

load common

# listed FILE: the targets that cuobjdump finds, with compute_ for PTX.
listed() {
    "$(package_dir cuobjdump)"/nvidia/cu13/bin/cuobjdump --list-elf --list-ptx "$1" |
        sed -nE 's/.*\.(sm_[0-9]+[af]?)\.cubin$/\1/p; s/.*\.sm_([0-9]+[af]?)\.ptx$/compute_\1/p' | sort -u
}

@test "the targets that check names are those of cuobjdump" {
    for file in "$(package_dir xgboost)"/xgboost/lib/libxgboost.so "$(package_dir warp)"/warp/bin/warp.so \
        "$(package_dir ctranslate2-4)"/ctranslate2.libs/libctranslate2*; do
        run -1 sandbox "$CUDASHIM" check --json --gpu 3.0 "$file"
        diff <(listed "$file") <(jq -r '.findings[] | select(.kind == "gpu") | .message | sub(".* only for "; "") | split(", ")[]' <<<"$output" | sort)
    done
}

@test "PyTorch 2.8 has no code for Pascal, and has for Volta to Blackwell" {
    venv "${TORCH_12[@]}"
    run -1 sandbox VIRTUAL_ENV="$VENV" "$CUDASHIM" check --driver 580 --gpu 6.1
    contains "$output" "no code for sm_61" whl/cu126
    succeeds sandbox VIRTUAL_ENV="$VENV" "$CUDASHIM" check --driver 580 --gpu 7.0,8.9,9.0,12.0
}
