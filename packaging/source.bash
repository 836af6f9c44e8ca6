# shellcheck shell=bash

# copy_source DIR
# Makes DIR hold what a build needs from $SOURCE, since Meson unpacks its wraps among the sources.
# Archives that are at hand go with it: only Meson 1.3 and later read the variable themselves.
copy_source() {
    local archives=${MESON_PACKAGE_CACHE_DIR:-$SOURCE/subprojects/packagecache}
    mkdir -p "$1"/{subprojects,tools}
    cp "$SOURCE/tools/tables.py" "$1/tools"
    cp -R "$SOURCE"/{LICENSE,meson.build,meson_options.txt,pyproject.toml} \
        "$SOURCE"/{conf,man,packaging,python,src} "$1"
    cp -R "$SOURCE"/subprojects/{*.wrap,packagefiles} "$1/subprojects"
    [[ ! -d $archives ]] || cp -RL "$archives" "$1/subprojects/packagecache"
}
