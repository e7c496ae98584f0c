file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(ludus-prof ${sources})
target_link_libraries(ludus-prof PRIVATE ludus::converters ludus::experiment ludus::record ludus::report ludus::table
  ludus::bisect ludus::typhon CLI11::CLI11 fmt::fmt)
target_compile_definitions(ludus-prof PRIVATE LUDUS_PROF_VERSION="${PROJECT_VERSION}")
ludus_join_files(ludus-prof)
install(TARGETS ludus-prof)
add_dependencies(ludus-prof ludus_heap ludus_frames)
add_dependencies(programs ludus-prof)

if(NOT LUDUS_PROF_SANITIZE) # Such a build is only for tests.
  add_subdirectory(package)
endif()
