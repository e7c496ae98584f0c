# The benchmark's own programs.
add_executable(bench_trace write_trace.cpp)
target_include_directories(bench_trace PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(bench_trace PRIVATE fmt::fmt)

# simdjson's On-Demand parser is compiled into its user, and is at its fastest only if built for this processor.
add_executable(bench_floor floor.cpp)
target_link_libraries(bench_floor PRIVATE ludus::model simdjson::simdjson Threads::Threads)
target_compile_options(bench_floor PRIVATE -march=native)
