file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(fuzzer ${sources})
target_link_libraries(fuzzer PRIVATE ludus::converters ludus::report ludus::probe_reader
  simdjson::simdjson fmt::fmt ZLIB::ZLIB)
ludus_join_files(fuzzer)
add_custom_target(fuzzing DEPENDS fuzzer ludus-prof probed traced sample-game typhon-seed)

add_executable(typhon-seed seeds/typhon.cpp)
target_link_libraries(typhon-seed PRIVATE test_support)
target_compile_options(typhon-seed PRIVATE -O0)

if(LUDUS_PROF_SANITIZE)
  target_link_options(fuzzer PRIVATE -fsanitize=fuzzer)
  add_test(NAME fuzz_seeds COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/run --built ${PROJECT_BINARY_DIR} 0)
else()
  ludus_skip_test(fuzz_seeds "it runs only under tests/run --sanitize")
  # They are declared all the same, so that the linter sees them.
  set_target_properties(fuzzer typhon-seed PROPERTIES EXCLUDE_FROM_ALL ON)
endif()
