target_link_libraries(probed PRIVATE ludus::probe ludus_probe_layout)

# The same program with the probe's sources, as one file, under ThreadSanitizer.
file(GLOB probe_sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/libtrace/target/probe/*.cpp)
add_executable(probed-tsan targets/probed.cpp ${probe_sources})
target_link_libraries(probed-tsan PRIVATE ludus_probe_layout Threads::Threads)
target_compile_options(probed-tsan PRIVATE -fsanitize=thread -O1 -g1)
target_link_options(probed-tsan PRIVATE -fsanitize=thread)
set_target_properties(probed-tsan PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)

add_executable(probe_cost bench/probe_cost.cpp)
target_link_libraries(probe_cost PRIVATE ludus::probe ludus_probe_layout)
target_compile_options(probe_cost PRIVATE -falign-loops=64)

target_link_libraries(traced PRIVATE ludus::tracy ludus_probe_layout)
target_compile_definitions(traced PRIVATE TRACY_ENABLE TRACY_FIBERS)

add_executable(tracy_cost bench/tracy_cost.cpp)
target_link_libraries(tracy_cost PRIVATE ludus::tracy)
target_compile_definitions(tracy_cost PRIVATE TRACY_ENABLE TRACY_FIBERS)
target_compile_options(tracy_cost PRIVATE -falign-loops=64)

# The heap shim goes into these, and a sanitizer would insist on coming first.
target_compile_options(heap-target PRIVATE -fno-builtin -fsized-deallocation -fno-sanitize=all)
target_link_options(heap-target PRIVATE -fno-sanitize=all)

# Without the C++ runtime, so that it is small enough to lock its memory.
target_link_libraries(strained PRIVATE ludus::probe)
target_compile_options(strained PRIVATE -fno-exceptions)
target_link_options(strained PRIVATE LINKER:--as-needed)

# Code as it is written for the Ludus engine, which has no exceptions; and the same with profiling compiled out.
foreach(name ludus-engine ludus-engine-disabled)
  add_executable(${name} targets/engines/ludus_engine.cpp)
  target_compile_options(${name} PRIVATE -O0 -fno-exceptions -Wpedantic)
endforeach()
target_link_libraries(ludus-engine PRIVATE ludus::probe_export)
target_link_libraries(ludus-engine-disabled PRIVATE ludus_probe_layout Threads::Threads)
target_compile_definitions(ludus-engine-disabled PRIVATE LUDUS_PROFILING_ENABLED=0)

add_executable(self-profiled targets/engines/self_profiled.cpp)
target_link_libraries(self-profiled PRIVATE ludus::probe_export)
target_compile_options(self-profiled PRIVATE -O0)
