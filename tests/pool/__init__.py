"""Tests on real HTCondor and collectd daemons, with no cgroups."""

from lib import memory

# Some modules compute their settings from the node's RAM as they load.
memory.install()
