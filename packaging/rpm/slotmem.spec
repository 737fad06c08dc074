# For EL9 with EPEL. Build it with `make rpm`: see docs/install.md.
# EPEL 9 has collectd 5.12.0, but not its daemon's headers, and no libstatgrab. So both come from
# their makers' archives. With `--without archives` they are the system's, as on Debian.
%bcond_without archives
%global collectd collectd-5.12.0
%global statgrab libstatgrab-0.92.1
%global paths PREFIX=%{_prefix} PLUGINDIR=%{_libdir}/collectd SCRIPTDIR=%{_libexecdir}/slotmem
# The plugins are no libraries to link with.
%global __provides_exclude_from ^%{_libdir}/collectd/

Name:           slotmem
Version:        0.3.0
Release:        1%{?dist}
Summary:        Memory monitor and remedy for HTCondor execute nodes
License:        MIT%{?with_archives: AND LGPL-2.1-or-later}
Source0:        %{name}-%{version}.tar.gz
%if %{with archives}
Source1:        %{collectd}.tar.bz2
Source2:        %{statgrab}.tar.gz
Provides:       bundled(libstatgrab) = 0.92.1
BuildRequires:  bzip2
BuildRequires:  pkgconfig
%else
BuildRequires:  libstatgrab-devel
%endif

BuildRequires:  gcc
BuildRequires:  make
BuildRequires:  jansson-devel
BuildRequires:  libacl-devel
BuildRequires:  libsmartcols-devel
Requires:       collectd%{?_isa} >= 5.12
Conflicts:      collectd >= 5.13
Requires(post): grep sed (policycoreutils if selinux-policy-targeted)
Requires(preun): coreutils grep sed
Enhances:       condor

%description
Two collectd plugins and a command. They measure what each HTCondor slot
requested, was allocated and really uses, and find the memory that ended jobs
have left behind. When configured to, they vacate a job that outgrows its slot,
or drain a clogged node. As installed, they only measure.

%prep
%autosetup
%if %{with archives}
tar -xf %{SOURCE1}
tar -xf %{SOURCE2}
%endif

%build
%{?set_build_flags}
%if %{with archives}
# Of collectd only config.h is made, and of libstatgrab only a static library.
(cd %{collectd} && ./configure --disable-all-plugins --disable-werror)
(cd %{statgrab} && ./configure --disable-shared --with-pic --without-log4cplus --disable-statgrab \
    --disable-saidar --disable-examples --disable-man --disable-tests &&
    %make_build -C src/libstatgrab)
mkdir -p headers/collectd
ln -s ../../%{collectd}/src headers/collectd/core
export CPPFLAGS="-isystem headers -isystem %{collectd}/src/daemon -isystem %{statgrab}/src/libstatgrab"
export LDFLAGS="$LDFLAGS -L%{statgrab}/src/libstatgrab/.libs -Wl,--exclude-libs,libstatgrab.a"
export COLLECTD_INCLUDE=%{collectd}/src
%endif
%make_build %{paths}

%install
%make_install %{paths}
install -D -m 644 packaging/collectd.conf %{buildroot}%{_sysconfdir}/collectd.d/slotmem.conf
install -m 755 packaging/switch-plugins %{buildroot}%{_datadir}/slotmem/
# RPM takes debug information only from files that are executable.
chmod 755 %{buildroot}%{_libdir}/collectd/*.so

%post
if [ -e /etc/selinux/config ] && semodule -X 200 -i %{_datadir}/slotmem/selinux/slotmem.cil; then
    restorecon -iR /run/slotmem /var/lib/slotmem || :
fi
%{_datadir}/slotmem/switch-plugins on %{_sysconfdir}/collectd.d || :
systemctl try-restart collectd.service >/dev/null 2>&1 || :

%preun
if [ "$1" = 0 ]; then
    [ ! -e /etc/slotmem/setup.json ] || %{_bindir}/slotmem setup --undo || :
    %{_datadir}/slotmem/switch-plugins off %{_sysconfdir}/collectd.d || :
    systemctl try-restart collectd.service >/dev/null 2>&1 || :
    for undo in undrain reopen; do
        timeout 30 "%{_libexecdir}/slotmem/$undo" >/dev/null 2>&1 || :
    done
fi

%postun
if [ "$1" = 0 ] && [ -e /etc/selinux/config ]; then
    semodule -X 200 -r slotmem || :
fi

%files
%license LICENSE
%doc CHANGELOG.md docs/*.md docs/images
%config(noreplace) %{_sysconfdir}/collectd.d/slotmem.conf
%{_bindir}/slotmem
%{_libdir}/collectd/slotmem.so
%{_libdir}/collectd/notify_slotmem.so
%{_libexecdir}/slotmem/
%{_datadir}/slotmem/
%{_datadir}/collectd/types.db.d/
%{_datadir}/bash-completion/completions/slotmem
%{_mandir}/man1/slotmem.1*
%{_mandir}/man5/collectd-slotmem.5*

%changelog
* Thu Dec 31 2026 The slotmem authors - 0.3.0-1
- Only a live policy changes anything for a job. CHANGELOG.md has the upgrade steps.

* Thu Dec 31 2026 The slotmem authors - 0.2.0-1
- A daemon replaces the job transform on access points. CHANGELOG.md has the upgrade steps.

* Fri Dec 25 2026 The slotmem authors - 0.1.0-1
- First release.
