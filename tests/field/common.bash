# shellcheck shell=bash disable=SC2034 # Variables for the tests.
# Whole tasks of a user, with real installers, launchers and image builds. They are slow and
# download several gigabytes each time, so CI leaves them out.

load ../real/common
load ../programs/reach

# How this machine reaches its package index, as NAME=VALUE.
NETWORK=()
for name in {PIP,UV}_{,EXTRA_}INDEX_URL PIP_{CERT,DEFAULT_TIMEOUT,PROXY,TRUSTED_HOST} \
    UV_{DEFAULT_INDEX,NATIVE_TLS} SSL_CERT_{FILE,DIR} REQUESTS_CA_BUNDLE \
    {http,https,no}_proxy {HTTP,HTTPS,NO}_PROXY; do
    [[ -z ${!name} ]] || NETWORK+=("$name=${!name}")
done

# megabytes DIR...
megabytes() {
    find "$@" -type f -printf '%s\n' | awk '{ bytes += $1 } END { printf "%.1f", bytes / 1e6 }'
}

# report_size STORE PACKAGE...: what `fix` stored, beside what the usual cure would install.
report_size() {
    local name dirs=()
    for name in "${@:2}"; do
        dirs+=("$(package_dir "$name")")
    done
    echo "# the store holds $(megabytes "$1") MB; pip would install $(megabytes "${dirs[@]}") MB" >&3
}
