# For EL9 with EPEL. Build it with `make rpm`.
# It needs the headers of collectd's daemon, in a directory named collectd: see docs/install.md.
%{!?collectd_include: %global collectd_include %{_includedir}/collectd}
%global paths PREFIX=%{_prefix} PLUGINDIR=%{_libdir}/collectd SCRIPTDIR=%{_libexecdir}/slotmem COLLECTD_INCLUDE=%{collectd_include}
# The plugins are no libraries to link with.
%global __provides_exclude_from ^%{_libdir}/collectd/

Name:           slotmem
Version:        0.1.0
Release:        1%{?dist}
Summary:        Memory monitor and remedy for HTCondor execute nodes
License:        MIT
Source0:        %{name}-%{version}.tar.gz

BuildRequires:  gcc
BuildRequires:  make
BuildRequires:  jansson-devel
BuildRequires:  libstatgrab-devel
Requires:       collectd%{?_isa} >= 5.12
Conflicts:      collectd >= 5.13
Requires(post): grep sed
Requires(preun): coreutils grep sed
Enhances:       condor

%description
Two collectd plugins and a command. They measure what each HTCondor slot
requested, was allocated and really uses, and find the memory that ended jobs
have left behind. When configured to, they vacate a job that outgrows its slot,
or drain a clogged node. As installed, they only measure.

%prep
%autosetup

%build
%{?set_build_flags}
%make_build %{paths} CPPFLAGS='-idirafter %{collectd_include}/..'

%install
%make_install %{paths}
install -D -m 644 packaging/collectd.conf %{buildroot}%{_sysconfdir}/collectd.d/slotmem.conf
install -m 755 packaging/switch-plugins %{buildroot}%{_datadir}/slotmem/
# RPM takes debug information only from files that are executable.
chmod 755 %{buildroot}%{_libdir}/collectd/*.so

%post
%{_datadir}/slotmem/switch-plugins on %{_sysconfdir}/collectd.d || :
systemctl try-restart collectd.service >/dev/null 2>&1 || :

%preun
if [ "$1" = 0 ]; then
    %{_datadir}/slotmem/switch-plugins off %{_sysconfdir}/collectd.d || :
    systemctl try-restart collectd.service >/dev/null 2>&1 || :
    for undo in undrain reopen; do
        timeout 30 "%{_libexecdir}/slotmem/$undo" >/dev/null 2>&1 || :
    done
fi

%files
%license LICENSE
%doc docs/*.md docs/images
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
* Fri Dec 25 2026 The slotmem authors <maintainers@slotmem.example> - 0.1.0-1
- First release.
