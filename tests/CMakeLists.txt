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
include(counted_programs.cmake)
include(presenting_programs.cmake)

# Stands in for a test that this build cannot run, so that tests/run lists it.
function(ludus_skip_test name why)
  add_test(NAME ${name} COMMAND ${CMAKE_COMMAND} -E echo "Skipped: ${name}: ${why}.")
  set_tests_properties(${name} PROPERTIES SKIP_REGULAR_EXPRESSION "Skipped")
endfunction()

# Each NAME_test.cpp is a program, and a test for ctest.
file(GLOB tests CONFIGURE_DEPENDS *_test.cpp)
if(LUDUS_PROF_SANITIZE)
  list(FILTER tests EXCLUDE REGEX "/(install|examples)_test.cpp$")
  ludus_skip_test(install_test "a sanitized build is not for installing")
  ludus_skip_test(examples_test "it checks the manual, and would take two minutes under the sanitizers")
endif()
foreach(source IN LISTS tests)
  cmake_path(GET source STEM name)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE test_support ludus::converters ludus::report ludus::experiment)
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
  target_compile_options(${name} PRIVATE -O0)
  # GNU ld would spend a minute on the sanitized ones.
  target_link_options(${name} PRIVATE $<$<BOOL:${LUDUS_PROF_SANITIZE}>:-fuse-ld=lld>)
  add_test(NAME ${name} COMMAND ${name})
endforeach()
target_link_libraries(counters_test PRIVATE ludus::probe_reader)
target_link_libraries(losses_test PRIVATE ludus::probe_reader)
target_compile_options(test_support PRIVATE -O0)
add_subdirectory(bench)
add_subdirectory(fuzz)
add_subdirectory(bench/workloads)
if(LUDUS_PROF_SANITIZE)
  # The export library holds parts of the tool, so a program that links it needs the sanitizers' runtime.
  set_tests_properties(engines_test probe_package_test PROPERTIES
    ENVIRONMENT "CXX=${CMAKE_CXX_COMPILER};LDFLAGS=-fsanitize=address,undefined -no-pie")
endif()

add_test(NAME includes_test COMMAND python3 -B ${CMAKE_CURRENT_SOURCE_DIR}/includes_test.py)
if(LUDUS_PROF_SANITIZE)
  ludus_skip_test(limits_test "its gigabytes of input would take minutes under the sanitizers")
else()
  add_test(NAME limits_test COMMAND python3 -B ${CMAKE_CURRENT_SOURCE_DIR}/limits_test.py $<TARGET_FILE:ludus-prof>)
  set_tests_properties(limits_test PROPERTIES ENVIRONMENT PYTHONPATH=${CMAKE_CURRENT_SOURCE_DIR}/bench)
endif()
add_test(NAME perf_data_test
  COMMAND python3 -B ${CMAKE_CURRENT_SOURCE_DIR}/perf_data_test.py ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
set_tests_properties(perf_data_test PROPERTIES ENVIRONMENT PYTHONPATH=${CMAKE_CURRENT_SOURCE_DIR}/bench)

set(shared ${PROJECT_SOURCE_DIR}/../shared)
add_test(NAME conformance COMMAND sh -c
  "test -f \"$0/tools/conform\" || { echo 'Skipped: conformance: it needs ../shared, which is not there.'; exit 77; }
   python3 \"$0/tools/conform\" \"$1\" \"$0\"/traces/*"
  ${shared} $<TARGET_FILE:ludus-prof>)
set_tests_properties(conformance PROPERTIES SKIP_RETURN_CODE 77)

add_test(NAME profiles_test COMMAND sh -c "PATH=\"$0:$1:$PATH\" exec python3 -B -m unittest discover -p '*_test.py'"
  ${CMAKE_RUNTIME_OUTPUT_DIRECTORY} ${PROJECT_SOURCE_DIR}/build/peers/bin
  WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}/profiles)
