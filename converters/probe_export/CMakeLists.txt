# One archive with all that a program needs to capture itself, so that it links nothing else of ours. Its own files are
# compiled apart, so that a program takes only those that it uses.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(ludus_probe_export STATIC ${sources})
add_library(ludus::probe_export ALIAS ludus_probe_export)
# Not the reader of Chrome JSON, which needs simdjson: a linker may take any file for the sake of a template in it.
set(parts ludus_chrome_json)
list(JOIN chrome_json_writing "|" writing)
target_sources(ludus_probe_export PRIVATE "$<FILTER:$<TARGET_OBJECTS:ludus_chrome_json>,INCLUDE,/(${writing})>")
foreach(part sgpt run_members probe_reader analysis transform order io model json base)
  target_sources(ludus_probe_export PRIVATE $<TARGET_OBJECTS:ludus_${part}>)
  list(APPEND parts ludus_${part})
endforeach()
# The archive goes into shared libraries too. The option keeps the code as quick as an executable's.
set_property(TARGET ludus_probe_export ${parts} PROPERTY POSITION_INDEPENDENT_CODE ON)
set_property(TARGET ludus_probe_export ${parts} APPEND PROPERTY COMPILE_OPTIONS -fno-semantic-interposition)
target_link_libraries(ludus_probe_export
  PUBLIC ludus::probe
  PRIVATE ludus_probe_layout fmt::fmt ZLIB::ZLIB PkgConfig::ZSTD Threads::Threads)
# In a sanitized build, its parts need the sanitizers' runtime.
target_link_options(ludus_probe_export INTERFACE $<TARGET_PROPERTY:ludus_base,INTERFACE_LINK_OPTIONS>)
set_target_properties(ludus_probe_export PROPERTIES OUTPUT_NAME ludus-probe-export)
add_dependencies(programs ludus_probe_export)
install(TARGETS ludus_probe_export)

# An interpreter cannot load code that needs the sanitizers' runtime.
if(NOT LUDUS_PROF_SANITIZE)
  add_subdirectory(shared)
endif()
