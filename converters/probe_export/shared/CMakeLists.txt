# The export library for programs that load it as they run. Neither of these holds a probe: see found_probe.cpp.
add_library(ludus_found_probe OBJECT found_probe.cpp)
target_link_libraries(ludus_found_probe PRIVATE ludus_probe_layout)
set_target_properties(ludus_found_probe PROPERTIES POSITION_INDEPENDENT_CODE ON)

# Such a library stays loaded, since it may have a thread.
function(ludus_loadable_export target)
  set(exports ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
  target_link_libraries(${target} PRIVATE ludus_probe_layout $<TARGET_FILE:ludus_probe_export>
    fmt::fmt ZLIB::ZLIB PkgConfig::ZSTD Threads::Threads ${CMAKE_DL_LIBS})
  target_link_options(${target} PRIVATE LINKER:--version-script=${exports},--gc-sections,--as-needed,-z,nodelete)
  set_target_properties(${target} PROPERTIES LINK_DEPENDS ${exports})
  add_dependencies(${target} ludus_probe_export ludus_probe_ffi)
  add_dependencies(programs ${target})
endfunction()

add_library(ludus_probe_export_ffi SHARED $<TARGET_OBJECTS:ludus_found_probe>)
ludus_loadable_export(ludus_probe_export_ffi)
# One function from each file of the archive that has some for C.
target_link_options(ludus_probe_export_ffi PRIVATE LINKER:-z,defs
  LINKER:--undefined=ludus_export_perfetto_trace,--undefined=ludus_profiler_stats,--undefined=ludus_session_start)
set_target_properties(ludus_probe_export_ffi PROPERTIES
  OUTPUT_NAME ludus-probe-export-ffi LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
install(TARGETS ludus_probe_export_ffi)

set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS profiler.lua)
file(READ profiler.lua lua_source)
configure_file(lua_source.cpp.in lua_source.cpp @ONLY)
add_library(ludus_lua_profiler MODULE lua_module.cpp $<TARGET_OBJECTS:ludus_found_probe>
  ${CMAKE_CURRENT_BINARY_DIR}/lua_source.cpp)
ludus_loadable_export(ludus_lua_profiler)
set_target_properties(ludus_lua_profiler PROPERTIES
  PREFIX "" OUTPUT_NAME profiler LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/lua/5.4)
# LuaJIT looks under 5.1.
foreach(version 5.1 5.4)
  install(TARGETS ludus_lua_profiler DESTINATION ${CMAKE_INSTALL_LIBDIR}/lua/${version})
endforeach()
