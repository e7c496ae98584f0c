find_package(Catch2 REQUIRED)

file(GLOB support_sources CONFIGURE_DEPENDS support/*.cpp)
add_library(test_support STATIC ${support_sources})
target_include_directories(test_support PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(test_support PUBLIC ludus::io fmt::fmt Catch2::Catch2 PRIVATE simdjson::simdjson)
target_compile_definitions(test_support
  PUBLIC CATCH_CONFIG_FAST_COMPILE
  PRIVATE LUDUS_SOURCE_DIR="${PROJECT_SOURCE_DIR}" LUDUS_PROGRAM_DIR="${CMAKE_RUNTIME_OUTPUT_DIRECTORY}")

# Programs that the tests record, each from one file.
file(GLOB targets CONFIGURE_DEPENDS targets/*.cpp)
foreach(source IN LISTS targets)
  cmake_path(GET source STEM name)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE Threads::Threads)
endforeach()
include(probe_programs.cmake)
include(stack_programs.cmake)

# Each NAME_test.cpp is a program, and a test for ctest.
file(GLOB tests CONFIGURE_DEPENDS *_test.cpp)
if(LUDUS_PROF_SANITIZE)
  list(FILTER tests EXCLUDE REGEX "/install_test.cpp$")
endif()
foreach(source IN LISTS tests)
  cmake_path(GET source STEM name)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE test_support ludus::converters ludus::report ludus::experiment)
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
  target_compile_options(${name} PRIVATE -O0)
  add_test(NAME ${name} COMMAND ${name})
endforeach()
target_compile_options(test_support PRIVATE -O0)
add_subdirectory(fuzz)
if(LUDUS_PROF_SANITIZE)
  # The export library holds parts of the tool, so a program that links it needs the sanitizers' runtime.
  set_tests_properties(probe_package_test PROPERTIES
    ENVIRONMENT "CXX=${CMAKE_CXX_COMPILER};LDFLAGS=-fsanitize=address,undefined -no-pie")
endif()

add_test(NAME includes_test COMMAND python3 -B ${CMAKE_CURRENT_SOURCE_DIR}/includes_test.py)
add_test(NAME limits_test COMMAND python3 -B ${CMAKE_CURRENT_SOURCE_DIR}/limits_test.py $<TARGET_FILE:ludus-prof>)
set_tests_properties(limits_test PROPERTIES ENVIRONMENT PYTHONPATH=${CMAKE_CURRENT_SOURCE_DIR}/bench
  DISABLED ${LUDUS_PROF_SANITIZE})  # Its gigabytes of input would take minutes there.

set(shared ${PROJECT_SOURCE_DIR}/../shared)
add_test(NAME conformance COMMAND sh -c
  "test -f \"$0/tools/conform\" || exit 77; python3 \"$0/tools/conform\" \"$1\" \"$0\"/traces/*"
  ${shared} $<TARGET_FILE:ludus-prof>)
set_tests_properties(conformance PROPERTIES SKIP_RETURN_CODE 77)
