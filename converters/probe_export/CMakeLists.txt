# One archive with all that the Chrome JSON writer needs, so that a program outside links nothing else of ours.
add_library(ludus_probe_export STATIC export.cpp)
add_library(ludus::probe_export ALIAS ludus_probe_export)
foreach(part chrome_json run_members probe_reader order io model json base)
  target_sources(ludus_probe_export PRIVATE $<TARGET_OBJECTS:ludus_${part}>)
endforeach()
target_link_libraries(ludus_probe_export
  PUBLIC ludus::probe
  PRIVATE ludus_probe_layout fmt::fmt ZLIB::ZLIB PkgConfig::ZSTD Threads::Threads)
set_target_properties(ludus_probe_export PROPERTIES OUTPUT_NAME ludus-probe-export)
add_dependencies(programs ludus_probe_export)
install(TARGETS ludus_probe_export)
