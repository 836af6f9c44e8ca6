datadir = get_option('datadir')

install_man('../man/cudashim.1', '../man/cudashim.d.5')
install_data('../conf/example.conf', '../LICENSE', install_dir: datadir / 'doc/cudashim')
install_data(
  'cudashim.bash',
  rename: 'cudashim',
  install_dir: datadir / 'bash-completion/completions',
)

# Rules are read from /etc whatever the prefix, but another prefix has no business there.
if get_option('sysconfdir') == '/etc'
  install_emptydir('/etc/cudashim.d')
endif

meson.add_install_script('after-install')

if get_option('prefix') == '/usr'
  # One full path for every distribution. Given a bare name, setuid programs print an error.
  if get_option('libdir') != 'lib/cudashim'
    install_symlink(
      'libcudashim.so',
      install_dir: 'lib/cudashim',
      pointing_to: '../..' / get_option('libdir') / 'libcudashim.so',
    )
  endif
else
  # Adding the directory to ld.so.conf would change what other programs load, so that is not done.
  libdir = get_option('prefix') / get_option('libdir')
  message(f'Unless ld.so.conf lists @libdir@, use LD_PRELOAD=@libdir@/libcudashim.so')
endif
