# The hooks of `record --hook-frames`: one library that is both preloaded and a Vulkan layer.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
ludus_preloaded_library(frames ${sources})
target_include_directories(ludus_frames SYSTEM PRIVATE ${VULKAN_INCLUDE_DIR})
set(versions ${CMAKE_CURRENT_SOURCE_DIR}/versions.map)
target_link_options(ludus_frames PRIVATE LINKER:--version-script=${versions},-Bsymbolic,-z,nodelete)
set_target_properties(ludus_frames PROPERTIES LINK_DEPENDS ${versions})
ludus_join_files(ludus_frames)

# The probe that the hooks load at a process's first present. It shares no symbol with one that the program has.
add_library(ludus_frames_probe MODULE $<TARGET_OBJECTS:ludus_probe_objects>)
target_link_libraries(ludus_frames_probe PRIVATE ${CMAKE_DL_LIBS} Threads::Threads)
target_link_options(ludus_frames_probe PRIVATE LINKER:--as-needed,-Bsymbolic,-z,nodelete)
set_target_properties(ludus_frames_probe PROPERTIES
  OUTPUT_NAME ludus-frames-probe LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
add_dependencies(ludus_frames ludus_frames_probe)
install(TARGETS ludus_frames_probe LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR}/ludus-prof)

# No Vulkan loader looks here unless the recorder tells it to.
configure_file(ludus-frames.json ${PROJECT_BINARY_DIR}/lib/vulkan/implicit_layer.d/ludus-frames.json COPYONLY)
install(FILES ludus-frames.json DESTINATION ${CMAKE_INSTALL_LIBDIR}/ludus-prof/vulkan/implicit_layer.d)
