datadir = get_option('datadir')

install_data('../conf/example.conf', '../LICENSE', install_dir: datadir / 'doc/cudashim')

# Rules are read from /etc whatever the prefix, but another prefix has no business there.
if get_option('sysconfdir') == '/etc'
  install_emptydir('/etc/cudashim.d')
endif

meson.add_install_script('after-install', get_option('prefix') / get_option('libdir'))
