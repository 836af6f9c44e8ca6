python = import('python').find_installation()
python.install_sources(
  'cudashim/__init__.py',
  'cudashim/__main__.py',
  'cudashim/py.typed',
  subdir: 'cudashim',
)

# The module has its own copies, since installers differ in where they put the command's.
foreach name, built : {'cudashim': cudashim, 'libcudashim.so': shim, 'libcudashim-exec.so': exec_hook}
  custom_target(
    input: built,
    output: name,
    command: ['cp', '@INPUT@', '@OUTPUT@'],
    install: true,
    install_dir: python.get_install_dir() / 'cudashim',
  )
endforeach
