includes = include_directories('.')

# Meson cannot see through .incbin, so the assembly file is made to depend on the data.
embed = custom_target(
  input: 'config/embed.S',
  output: 'embed.S',
  depend_files: files(
    '../conf/abi.ini',
    '../conf/catalog.ini',
    '../conf/generations.ini',
    '../conf/places.ini',
  ),
  command: ['cp', '@INPUT@', '@OUTPUT@'],
)

core = static_library(
  'core',
  embed,
  files(
    'base/arena.c',
    'base/fs.c',
    'base/log.c',
    'base/text.c',
    'base/vec.c',
    'elf/alias.c',
    'elf/code.c',
    'elf/elf.c',
    'elf/strings.c',
    'elf/symbols.c',
    'config/abi.c',
    'config/builtin.c',
    'config/catalog.c',
    'config/files.c',
    'config/keys.c',
    'config/rules.c',
    'config/syntax.c',
    'search/copies.c',
    'search/driver.c',
    'search/environment.c',
    'search/flaw.c',
    'search/ldcache.c',
    'search/loader.c',
    'search/machine.c',
    'search/package.c',
    'search/places.c',
    'plan/advice.c',
    'plan/candidate.c',
    'plan/closure.c',
    'plan/evidence.c',
    'plan/ladder.c',
    'plan/order.c',
    'plan/plan.c',
    'plan/problems.c',
    'plan/report.c',
    'plan/siblings.c',
    'plan/unversioned.c',
  ),
  c_args: '-Wa,-I' + meson.project_source_root() / 'conf',
  dependencies: inih,
  gnu_symbol_visibility: 'hidden',
  pic: true,
)

preload_sources = files(
  'preload/dlopen.c',
  'preload/entry.S',
  'preload/live.c',
  'preload/load.c',
  'preload/lock.c',
  'preload/memfile.c',
  'preload/memory.c',
  'preload/rescue.c',
)
exports = files('preload/exports.map')
exports_path = meson.current_source_dir() / 'preload/exports.map'

cli_sources = files(
  'cli/audit.c',
  'cli/cache.c',
  'cli/check.c',
  'cli/config.c',
  'cli/context.c',
  'cli/entry.c',
  'cli/explain.c',
  'cli/findings.c',
  'cli/link.c',
  'cli/list.c',
  'cli/main.c',
  'cli/manifest.c',
  'cli/outcomes.c',
  'cli/output.c',
  'cli/run.c',
  'cli/survey.c',
)
