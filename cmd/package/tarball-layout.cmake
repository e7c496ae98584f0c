# CPack runs this on the tree that it is about to pack.
set(tree "${CPACK_TEMPORARY_DIRECTORY}")

# These archives link only with the C++ libraries that they were compiled against, which a user of the tarball lacks.
file(REMOVE_RECURSE "${tree}/lib/libludus-trace.a" "${tree}/include/ludus-prof" "${tree}/lib/cmake/ludus-prof"
  "${tree}/lib/libludus-probe-export.a" "${tree}/lib/pkgconfig/ludus-probe-export.pc")

execute_process(COMMAND "${CMAKE_CURRENT_LIST_DIR}/bundle" "${tree}" "${CPACK_LUDUS_TOOLCHAIN}" "${CPACK_LUDUS_GLIBC}"
  COMMAND_ERROR_IS_FATAL ANY)
