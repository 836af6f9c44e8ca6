# The shim is loaded into every process under LD_PRELOAD, and binds lazily to keep their start fast.
%undefine _hardened_build

Name:           cudashim
Version:        0.2.0
Release:        1%{?dist}
Summary:        Supply the CUDA libraries that a program fails to load
License:        MIT AND BSD-3-Clause
Source0:        %{name}-%{version}.tar.gz
ExclusiveArch:  x86_64 aarch64

BuildRequires:  gcc
BuildRequires:  meson >= 0.61
# Meson downloads these, unless the system has them as static libraries or the source archive has
# them in subprojects/packagecache.
Provides:       bundled(inih)
Provides:       bundled(jansson)

%description
When a program fails to load a CUDA library, libcudashim.so looks for the same
library elsewhere, or for a newer one with a compatible interface, and logs what
it did. The cudashim command explains such failures without running anything.

%prep
%setup -q

%build
CFLAGS="%{optflags}" meson setup --buildtype=plain --prefix=%{_prefix} --libdir=%{_libdir} build
meson compile -C build

%install
meson install -C build --destdir %{buildroot}

%files
%{_bindir}/cudashim
%{_libdir}/libcudashim*.so
%{_prefix}/lib/cudashim/
%{_mandir}/man1/cudashim.1*
%{_mandir}/man5/cudashim.d.5*
%{_datadir}/bash-completion/
%dir %{_datadir}/doc/cudashim
%doc %{_datadir}/doc/cudashim/example.conf
%license %{_datadir}/doc/cudashim/LICENSE
# The package owns no file in here, so it never replaces or removes a rule.
%dir %{_sysconfdir}/cudashim.d

%changelog
* Sat Jan 02 2027 The cudashim authors <cudashim@example.org> - 0.2.0-1
- Add the commands fix, enable and disable.
- Add /usr/lib/cudashim/libcudashim.so, for settings that persist.

* Sat Jan 02 2027 The cudashim authors <cudashim@example.org> - 0.1.0-1
- First release.
