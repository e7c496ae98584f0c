get_filename_component(_ludus_lib "${CMAKE_CURRENT_LIST_DIR}/../.." REALPATH)

# Whichever way the project goes on to ask for Tracy, it gets the stand-in. These are not cached, so that taking this
# package out again brings the real one back.
foreach(_ludus_variable FETCHCONTENT_SOURCE_DIR_TRACY CPM_tracy_SOURCE CPM_Tracy_SOURCE Tracy_DIR tracy_DIR)
  set(${_ludus_variable} "${_ludus_lib}/ludus-tracy")
endforeach()

if(NOT TARGET ludus::tracy)
  add_library(ludus::tracy INTERFACE IMPORTED GLOBAL)
  set_target_properties(ludus::tracy PROPERTIES INTERFACE_INCLUDE_DIRECTORIES
    "${_ludus_lib}/ludus-tracy/public;${_ludus_lib}/ludus-tracy/public/tracy")
  if((DEFINED TRACY_STATIC AND NOT TRACY_STATIC) OR (NOT DEFINED TRACY_STATIC AND BUILD_SHARED_LIBS))
    set(_ludus_libraries "${_ludus_lib}/libludus-tracy-shared.so")
  else()
    set(_ludus_libraries "${_ludus_lib}/libludus-tracy.a" "${_ludus_lib}/libludus-probe.a" dl pthread)
  endif()
  set_target_properties(ludus::tracy PROPERTIES INTERFACE_LINK_LIBRARIES "${_ludus_libraries}")
endif()

# This file may be read again once the project has set its options.
set(_ludus_definitions)
if(TRACY_ENABLE OR NOT DEFINED TRACY_ENABLE)
  list(APPEND _ludus_definitions TRACY_ENABLE)
endif()
# They change nothing here, but a project's own code may test them.
foreach(_ludus_variable TRACY_ON_DEMAND TRACY_FIBERS TRACY_MANUAL_LIFETIME TRACY_DELAYED_INIT TRACY_NO_FRAME_IMAGE)
  if(${_ludus_variable})
    list(APPEND _ludus_definitions ${_ludus_variable})
  endif()
endforeach()
set_target_properties(ludus::tracy PROPERTIES INTERFACE_COMPILE_DEFINITIONS "${_ludus_definitions}")

unset(_ludus_lib)
unset(_ludus_libraries)
unset(_ludus_definitions)
