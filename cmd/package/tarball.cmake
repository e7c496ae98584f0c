# The release tarball: the installed tree, with every shared library that it uses except the C library's.
# cmd/package/release configures this with its toolchain's folder and the oldest glibc that must do.
set(CPACK_GENERATOR TGZ)
set(CPACK_PACKAGE_FILE_NAME ludus-prof-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_PRE_BUILD_SCRIPTS ${CMAKE_CURRENT_LIST_DIR}/tarball-layout.cmake)

# CPack's script sees only variables with its prefix.
set(CPACK_LUDUS_TOOLCHAIN ${LUDUS_PROF_TOOLCHAIN})
set(CPACK_LUDUS_GLIBC ${LUDUS_PROF_GLIBC})
