# Replaces inih's own, which always builds its tests and exports its functions.
project('inih', 'c', license: 'BSD-3-Clause', default_options: ['warning_level=0', 'werror=false'])

archive = static_library(
  'inih',
  'ini.c',
  c_args: ['-DINI_API=', '-ffunction-sections'],
  gnu_symbol_visibility: 'hidden',
  pic: true,
)
dep = declare_dependency(link_with: archive, include_directories: '.')
