python = import('python').find_installation()
python.install_sources('cudashim/__init__.py', 'cudashim/py.typed', subdir: 'cudashim')

# The module has its own copy of the shim, since installers differ in where they put the command's.
custom_target(
  input: shim,
  output: 'libcudashim.so',
  command: ['cp', '@INPUT@', '@OUTPUT@'],
  install: true,
  install_dir: python.get_install_dir() / 'cudashim',
)
