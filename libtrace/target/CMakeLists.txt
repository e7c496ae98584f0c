# The headers that the probe, the heap shim and the recorder have in common.
add_library(ludus_probe_layout INTERFACE)
target_include_directories(ludus_probe_layout INTERFACE ${PROJECT_SOURCE_DIR} include)

add_subdirectory(probe)
add_subdirectory(heap)
