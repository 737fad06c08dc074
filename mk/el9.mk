# What can be checked for EL9 on Debian. See docs/contributing.md.

.PHONY: check-el9 check-selinux

# EL9's C library, from conda-forge. The other libraries are this machine's.
EL9 = $(abspath $(BUILD))/el9
SYSROOT ?= $(EL9)/conda/x86_64-conda-linux-gnu/sysroot
OTHERS = /usr/lib/x86_64-linux-gnu
EL9_CC = $(CC) --sysroot=$(SYSROOT) -B$(SYSROOT)/usr/lib64 -L$(SYSROOT)/usr/lib64 -L$(OTHERS) \
	-idirafter /usr/include -Wl,--dynamic-linker=$(SYSROOT)/lib64/ld-linux-x86-64.so.2 \
	-Wl,--disable-new-dtags,-rpath,$(SYSROOT)/lib64:$(OTHERS)

$(SYSROOT):
	micromamba create -q -y -p $(EL9)/conda -c conda-forge sysroot_linux-64=2.34

# The sanitizers' libraries are built for this machine's C library, so they are left out.
check-el9: | $(SYSROOT) ## Build against glibc 2.34, and run the unit tests on it (needs micromamba)
	$(MAKE) BUILD=$(EL9) CC='$(EL9_CC)' SANITIZE=-O1 all check
	LD_TRACE_LOADED_OBJECTS=1 $(EL9)/unit-tests | grep '$(SYSROOT)/lib64/libc.so'
	$(EL9)/slotmem --version

check-selinux: ## Compile the SELinux module with Debian's reference policy (root)
	@tests/harness/install-packages secilc bzip2
	tests/package/selinux $(BUILD)/selinux
