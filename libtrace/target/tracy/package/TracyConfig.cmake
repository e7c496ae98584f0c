# What find_package(Tracy) finds when Tracy_DIR names this folder.
get_filename_component(_ludus_here "${CMAKE_CURRENT_LIST_DIR}" REALPATH)
include("${_ludus_here}/../cmake/ludus-tracy/ludus-tracy-config.cmake")
unset(_ludus_here)
if(NOT TARGET Tracy::TracyClient)
  add_library(Tracy::TracyClient INTERFACE IMPORTED)
  set_target_properties(Tracy::TracyClient PROPERTIES INTERFACE_LINK_LIBRARIES ludus::tracy)
endif()
