# The shim of `record --heap`. Like the probe it needs nothing but libc, and no sanitizer's runtime either.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(ludus_heap MODULE ${sources})
target_link_libraries(ludus_heap PRIVATE ludus_probe_layout)
target_compile_options(ludus_heap PRIVATE
  -O2 -fno-exceptions -fno-rtti -fno-builtin -fsized-deallocation -funwind-tables -fno-sanitize=all)
target_link_options(ludus_heap PRIVATE -fno-sanitize=all LINKER:--as-needed LINKER:-z,now)
set_target_properties(ludus_heap PROPERTIES
  OUTPUT_NAME ludus-heap LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib CXX_VISIBILITY_PRESET hidden)
install(TARGETS ludus_heap LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR}/ludus-prof)
