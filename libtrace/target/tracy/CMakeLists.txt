# Tracy's macros over the probe. It is one object file, so that a program or library has all of it or none.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(ludus_tracy_objects OBJECT ${sources})
target_link_libraries(ludus_tracy_objects PRIVATE ludus_probe_layout)
target_compile_definitions(ludus_tracy_objects PRIVATE TRACY_ENABLE)
target_compile_options(ludus_tracy_objects PRIVATE -fno-exceptions -fno-rtti -fno-semantic-interposition)
set_target_properties(ludus_tracy_objects PROPERTIES
  POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)

add_library(ludus_tracy STATIC $<TARGET_OBJECTS:ludus_tracy_objects>)
add_library(ludus::tracy ALIAS ludus_tracy)
target_include_directories(ludus_tracy PUBLIC public public/tracy)
target_link_libraries(ludus_tracy PUBLIC ludus::probe)
set_target_properties(ludus_tracy PROPERTIES OUTPUT_NAME ludus-tracy)

# For programs of several shared libraries, and for bindings. Threads call back into it, so it cannot be unloaded.
add_library(ludus_tracy_shared SHARED $<TARGET_OBJECTS:ludus_tracy_objects> $<TARGET_OBJECTS:ludus_probe_objects>)
target_link_libraries(ludus_tracy_shared PRIVATE ${CMAKE_DL_LIBS} Threads::Threads)
target_link_options(ludus_tracy_shared PRIVATE LINKER:--as-needed LINKER:-z,nodelete)
set_target_properties(ludus_tracy_shared PROPERTIES
  OUTPUT_NAME ludus-tracy-shared LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
add_dependencies(programs ludus_tracy ludus_tracy_shared)
install(TARGETS ludus_tracy ludus_tracy_shared)

# The folder is laid out like Tracy's repository. No compiler, and no find_package(Tracy), looks there unless told to.
set(stand_in ${CMAKE_INSTALL_LIBDIR}/ludus-tracy)
install(DIRECTORY public DESTINATION ${stand_in})
install(FILES package/stand-in.cmake DESTINATION ${stand_in} RENAME CMakeLists.txt)
install(FILES package/TracyConfig.cmake package/TracyConfigVersion.cmake DESTINATION ${stand_in})

configure_file(package/ludus-tracy.pc.in ludus-tracy.pc @ONLY)
include(CMakePackageConfigHelpers)
write_basic_package_version_file(ludus-tracy-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/ludus-tracy.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
install(FILES package/ludus-tracy-config.cmake ${CMAKE_CURRENT_BINARY_DIR}/ludus-tracy-config-version.cmake
  DESTINATION ${CMAKE_INSTALL_LIBDIR}/cmake/ludus-tracy)
