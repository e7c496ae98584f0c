# Both are used as headers only, in one file each: another shared library would slow the start of every command.
ludus_library(gate PUBLIC ludus::analysis)
target_include_directories(ludus_gate SYSTEM PRIVATE ${BOOST_MATH_INCLUDE_DIR} ${TOML_INCLUDE_DIR})
