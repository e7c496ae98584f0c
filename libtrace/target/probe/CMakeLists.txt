# The probe goes into other people's programs, so it needs nothing but libc: no C++ runtime, and none of the rest.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(ludus_probe_objects OBJECT ${sources})
target_link_libraries(ludus_probe_objects PRIVATE ludus_probe_layout)
target_compile_options(ludus_probe_objects PRIVATE -fno-exceptions -fno-rtti -fno-semantic-interposition)
set_target_properties(ludus_probe_objects PROPERTIES POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden)

add_library(ludus_probe STATIC $<TARGET_OBJECTS:ludus_probe_objects>)
add_library(ludus::probe ALIAS ludus_probe)
target_include_directories(ludus_probe PUBLIC ../include)
target_link_libraries(ludus_probe PUBLIC ${CMAKE_DL_LIBS} Threads::Threads) # Apart from libc before glibc 2.34.
set_target_properties(ludus_probe PROPERTIES OUTPUT_NAME ludus-probe)

# For languages that load libraries. It cannot be unloaded, since threads and forks call back into it.
add_library(ludus_probe_ffi SHARED $<TARGET_OBJECTS:ludus_probe_objects>)
target_link_libraries(ludus_probe_ffi PRIVATE ${CMAKE_DL_LIBS} Threads::Threads)
target_link_options(ludus_probe_ffi PRIVATE LINKER:--as-needed LINKER:-z,nodelete)
set_target_properties(ludus_probe_ffi PROPERTIES
  OUTPUT_NAME ludus-probe-ffi LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
add_dependencies(programs ludus_probe_ffi)

install(TARGETS ludus_probe ludus_probe_ffi)
install(DIRECTORY ../include/ TYPE INCLUDE)

# These find the rest relative to themselves, so that the installed tree can be moved.
file(RELATIVE_PATH LIB_TO_INCLUDE ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
foreach(file ludus-probe.pc ludus-probe-export.pc ludus-probe-config.cmake)
  configure_file(package/${file}.in ${file} @ONLY)
endforeach()
include(CMakePackageConfigHelpers)
write_basic_package_version_file(ludus-probe-config-version.cmake COMPATIBILITY SameMajorVersion)
set(here ${CMAKE_CURRENT_BINARY_DIR})
install(FILES ${here}/ludus-probe.pc ${here}/ludus-probe-export.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
install(FILES ${here}/ludus-probe-config.cmake ${here}/ludus-probe-config-version.cmake
  DESTINATION ${CMAKE_INSTALL_LIBDIR}/cmake/ludus-probe)
