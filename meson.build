project(
  'cudashim',
  'c',
  version: '0.1.0',
  license: 'MIT',
  meson_version: '>=0.60',
  default_options: ['c_std=c11', 'warning_level=2', 'buildtype=debugoptimized'],
)

cc = meson.get_compiler('c')
add_project_arguments(
  '-D_GNU_SOURCE',
  '-DCUDASHIM_VERSION="@0@"'.format(meson.project_version()),
  '-ffunction-sections',
  '-Wshadow',
  '-Wvla',
  '-Wformat=2',
  '-Wmissing-prototypes',
  '-Wstrict-prototypes',
  '-Werror=implicit-function-declaration',
  '-Werror=incompatible-pointer-types',
  '-Werror=return-type',
  language: 'c',
)

# Static, so that the shim and the command are each one file that needs only glibc.
inih = dependency('inih', static: true)
jansson = dependency('jansson', static: true)
# Since glibc 2.34 libdl is empty, and needing it would slow every start.
dl = cc.has_function('dlsym') ? [] : cc.find_library('dl')

subdir('src')

shim = shared_library(
  'cudashim',
  preload_sources,
  include_directories: includes,
  link_with: core,
  dependencies: [inih, dl],
  gnu_symbol_visibility: 'hidden',
  link_depends: exports,
  link_args: [
    '-Wl,--version-script=' + exports_path,
    '-Wl,--gc-sections',
    # Binding now would look up every import at the start of every process.
    '-Wl,-z,lazy',
    # What it has loaded and logged must stay known.
    '-Wl,-z,nodelete',
  ],
  install: true,
)

# The command finds the shim relative to itself, so an installation can be moved.
bindir_up = ''
foreach component : get_option('bindir').split('/')
  bindir_up += '../'
endforeach

cudashim = executable(
  'cudashim',
  cli_sources,
  c_args: '-DLIBDIR_FROM_BINDIR="@0@"'.format(bindir_up + get_option('libdir')),
  include_directories: includes,
  link_with: core,
  dependencies: [inih, jansson, dl],
  link_args: '-Wl,--gc-sections',
  install: true,
)
