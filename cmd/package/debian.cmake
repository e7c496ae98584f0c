set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The ludus-prof project")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "profiler and trace toolkit for shell pipelines and CI")
set(CPACK_PACKAGE_DESCRIPTION "Records a program's counters, memory, stacks, spans and frames; converts,
merges, checks and summarizes traces; and compares two builds.

Also holds the probe and the trace library, for programs to link.")
set(CPACK_PRE_BUILD_SCRIPTS ${CMAKE_CURRENT_LIST_DIR}/debian-layout.cmake)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION devel)

# dpkg-shlibdeps finds what is linked. It cannot see libraries that are loaded on demand, or what the archives need.
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS "libdw1, libpfm4, liblzma5, libfmt-dev, libiberty-dev, liblz4-dev, libsimdjson-dev, libzstd-dev, zlib1g-dev")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "bash-completion, git, man-db, valgrind")

if(CMAKE_CROSSCOMPILING AND CMAKE_SYSTEM_PROCESSOR STREQUAL "aarch64")
  set(CPACK_DEBIAN_PACKAGE_ARCHITECTURE arm64)
endif()
