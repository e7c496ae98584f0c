add_subdirectory(probe)
add_subdirectory(heap)
