# The shim of `record --heap`. Like the probe it needs nothing but libc, and no sanitizer's runtime either.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(ludus_heap MODULE ${sources})
target_link_libraries(ludus_heap PRIVATE ludus_probe_layout)
target_compile_options(ludus_heap PRIVATE
  -O2 -fno-exceptions -fno-rtti -fno-builtin -fsized-deallocation -funwind-tables -fno-sanitize=all -U_FORTIFY_SOURCE)
if(CMAKE_SYSTEM_PROCESSOR STREQUAL aarch64)
  target_compile_options(ludus_heap PRIVATE -mno-outline-atomics)  # They call a private function of glibc's.
endif()
# It goes into programs with any C library, so it must not ask for versions of symbols, as linking libc would make it.
# It names the two libraries in which glibc kept some of its functions before 2.34; musl takes those names for its own.
target_link_options(ludus_heap PRIVATE -fno-sanitize=all -nodefaultlibs LINKER:-z,now)
target_link_libraries(ludus_heap PRIVATE -Wl,--no-as-needed -l:libdl.so.2 -l:libpthread.so.0 -lgcc)
set_target_properties(ludus_heap PROPERTIES
  OUTPUT_NAME ludus-heap LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib CXX_VISIBILITY_PRESET hidden)
install(TARGETS ludus_heap LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR}/ludus-prof)
