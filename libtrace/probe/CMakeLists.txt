# The probe goes into other people's programs, so it needs nothing but libc: no C++ runtime, and none of the rest.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(ludus_probe_layout INTERFACE)
target_include_directories(ludus_probe_layout INTERFACE ${PROJECT_SOURCE_DIR} include)

add_library(ludus_probe STATIC ${sources})
add_library(ludus::probe ALIAS ludus_probe)
target_include_directories(ludus_probe
  PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>
  PRIVATE ${PROJECT_SOURCE_DIR})
target_compile_options(ludus_probe PRIVATE -fno-exceptions -fno-rtti -fno-semantic-interposition)
set_target_properties(ludus_probe PROPERTIES
  OUTPUT_NAME ludus-probe POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden)
