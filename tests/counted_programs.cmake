# Three builds of one program for Valgrind to count.
foreach(target counted counted-slower counted-moved)
  add_executable(${target} targets/counted/counted.cpp)
  target_compile_options(${target} PRIVATE -O2 -g -fno-sanitize=all)
  target_link_libraries(${target} PRIVATE ludus::probe Threads::Threads)
  if(CMAKE_CXX_COMPILER_ID STREQUAL "Clang")
    # Debian 12's Valgrind cannot read clang's DWARF 5, which the probe has too.
    target_link_options(${target} PRIVATE -Wl,--strip-debug)
  endif()
endforeach()
target_compile_definitions(counted-slower PRIVATE EXTRA=8000)
target_compile_definitions(counted-moved PRIVATE MOVED=50000)

find_package(benchmark REQUIRED)
add_executable(harness targets/counted/harness.cpp)
target_link_libraries(harness PRIVATE benchmark::benchmark)
