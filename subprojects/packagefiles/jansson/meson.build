# Jansson has no Meson build. What its configure script asks is known for Linux with glibc.
project('jansson', 'c', license: 'MIT', default_options: ['warning_level=0', 'werror=false'])

configure_file(
  input: 'src/jansson_config.h.in',
  output: 'jansson_config.h',
  configuration: {
    'json_inline': 'inline',
    'json_have_long_long': 1,
    'json_have_localeconv': 1,
    'json_have_atomic_builtins': 1,
    'json_have_sync_builtins': 1,
    'var': 'var', # In a comment.
  },
)

private = configuration_data({'USE_URANDOM': 1})
foreach feature : [
  'ATOMIC_BUILTINS', 'CLOSE', 'ENDIAN_H', 'FCNTL_H', 'GETPID', 'GETTIMEOFDAY', 'OPEN', 'READ',
  'SCHED_H', 'SCHED_YIELD', 'STDINT_H', 'SYS_PARAM_H', 'SYS_STAT_H', 'SYS_TIME_H', 'SYS_TYPES_H',
  'UNISTD_H',
]
  private.set('HAVE_' + feature, 1)
endforeach
configure_file(output: 'jansson_private_config.h', configuration: private)

includes = include_directories('.', 'src')
archive = static_library(
  'jansson',
  'src/dump.c',
  'src/error.c',
  'src/hashtable.c',
  'src/hashtable_seed.c',
  'src/load.c',
  'src/memory.c',
  'src/pack_unpack.c',
  'src/strbuffer.c',
  'src/strconv.c',
  'src/utf.c',
  'src/value.c',
  'src/version.c',
  c_args: ['-D_GNU_SOURCE', '-DHAVE_CONFIG_H', '-ffunction-sections'],
  include_directories: includes,
  gnu_symbol_visibility: 'hidden',
  pic: true,
)
dep = declare_dependency(link_with: archive, include_directories: includes)
