# The headers that the probe, the heap shim and the recorder have in common.
add_library(ludus_probe_layout INTERFACE)
target_include_directories(ludus_probe_layout INTERFACE ${PROJECT_SOURCE_DIR} include)

# A library that the recorder preloads. Like the probe it needs nothing but libc, and no sanitizer's runtime either.
function(ludus_preloaded_library name)
  add_library(ludus_${name} MODULE ${ARGN})
  target_link_libraries(ludus_${name} PRIVATE ludus_probe_layout)
  target_compile_options(ludus_${name} PRIVATE
    -O2 -fno-exceptions -fno-rtti -fno-builtin -funwind-tables -fno-sanitize=all -U_FORTIFY_SOURCE)
  if(CMAKE_SYSTEM_PROCESSOR STREQUAL aarch64)
    target_compile_options(ludus_${name} PRIVATE -mno-outline-atomics)  # They call a private function of glibc's.
  endif()
  # It goes into programs with any C library, so it must not ask for versions of symbols, as linking libc would make it.
  # It names the two libraries in which glibc kept some functions before 2.34; musl takes those names for its own.
  target_link_options(ludus_${name} PRIVATE -fno-sanitize=all -nodefaultlibs LINKER:-z,now)
  target_link_libraries(ludus_${name} PRIVATE -Wl,--no-as-needed -l:libdl.so.2 -l:libpthread.so.0 -lgcc)
  set_target_properties(ludus_${name} PROPERTIES
    OUTPUT_NAME ludus-${name} LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib CXX_VISIBILITY_PRESET hidden)
  install(TARGETS ludus_${name} LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR}/ludus-prof)
endfunction()

add_subdirectory(probe)
add_subdirectory(heap)
add_subdirectory(frames)
add_subdirectory(tracy)
