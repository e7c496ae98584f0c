# Installed as the CMakeLists.txt that add_subdirectory, FetchContent and CPM read in place of Tracy's.
cmake_minimum_required(VERSION 3.16...3.25)
get_filename_component(here "${CMAKE_CURRENT_LIST_DIR}" REALPATH)
include("${here}/../cmake/ludus-tracy/ludus-tracy-config.cmake")

# A library with nothing in it, and not an imported one, since projects set its options and install it.
set(empty "${CMAKE_CURRENT_BINARY_DIR}/empty.c")
if(CMAKE_CXX_COMPILER_LOADED)
  string(APPEND empty pp)
endif()
file(GENERATE OUTPUT "${empty}" CONTENT "typedef int ludus_tracy_nothing;\n")
add_library(TracyClient STATIC "${empty}")
add_library(Tracy::TracyClient ALIAS TracyClient)
target_link_libraries(TracyClient PUBLIC ludus::tracy)
include(GNUInstallDirs)
install(TARGETS TracyClient EXPORT TracyConfig)
install(EXPORT TracyConfig NAMESPACE Tracy:: FILE TracyTargets.cmake DESTINATION ${CMAKE_INSTALL_DATADIR}/ludus-tracy)
