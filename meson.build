project(
  'cudashim',
  'c',
  version: '0.2.0',
  license: 'MIT',
  meson_version: '>=0.61',
  default_options: [
    'c_std=c11',
    'warning_level=2',
    'buildtype=debugoptimized',
    # The only prefix in which every distribution's loader finds a bare libcudashim.so.
    'prefix=/usr',
  ],
)

cc = meson.get_compiler('c')
add_project_arguments(
  '-D_GNU_SOURCE',
  '-DCUDASHIM_VERSION="@0@"'.format(meson.project_version()),
  '-ffunction-sections',
  '-fdata-sections',
  '-Wno-missing-field-initializers',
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

# Static, so that what is installed needs only glibc: the system's archive where it has one, else
# built from the release that subprojects/ pins. dependency() would settle for a shared library.
foreach name, header : {'inih': 'ini.h', 'jansson': 'jansson.h'}
  found = cc.find_library(name, has_headers: header, static: true, required: false)
  if not found.found() or get_option('wrap_mode') == 'forcefallback'
    message(
      f'@name@ is built from its source archive, which comes from GitHub.',
      'Without GitHub, see "inih and Jansson" in docs/install.md.',
    )
    found = subproject(name).get_variable('dep')
  endif
  set_variable(name, found)
endforeach
# Since glibc 2.34 libdl is empty, and needing it would slow every start.
dl = cc.has_function('dlsym') ? [] : cc.find_library('dl')

# In a wheel, only the scripts and data directories lie at a known distance from each other.
wheel = get_option('wheel')
shim_dir = wheel ? get_option('datadir') / 'libexec' : get_option('libdir')
shim_dir_as_installed = wheel ? 'libexec' : shim_dir

subdir('src')

shim = shared_library(
  'cudashim',
  shim_sources,
  c_args: for_any_libc,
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
  install_dir: shim_dir,
)

exec_hook = shared_library(
  'cudashim-exec',
  exec_sources,
  c_args: for_any_libc,
  include_directories: includes,
  link_with: core,
  dependencies: dl,
  gnu_symbol_visibility: 'hidden',
  link_args: ['-Wl,--gc-sections', '-Wl,-z,lazy'],
  install: true,
  install_dir: shim_dir,
)

# The command finds the shim relative to itself, so an installation can be moved.
bindir_up = ''
foreach component : get_option('bindir').split('/')
  bindir_up += '../'
endforeach

cudashim = executable(
  'cudashim',
  command_sources,
  c_args: '-DLIBDIR_FROM_BINDIR="@0@"'.format(bindir_up + shim_dir_as_installed),
  include_directories: includes,
  link_with: core,
  dependencies: [inih, jansson, dl, dependency('threads')],
  link_args: '-Wl,--gc-sections',
  install: true,
)

subdir(wheel ? 'python' : 'packaging')
