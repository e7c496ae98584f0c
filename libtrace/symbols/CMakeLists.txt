find_path(LIBDW_INCLUDE_DIR elfutils/libdw.h REQUIRED)

# Only libdw's headers are used here: the library is loaded when stacks are asked for.
ludus_library(symbols PUBLIC ludus::io ludus::model)
target_include_directories(ludus_symbols SYSTEM PRIVATE ${LIBDW_INCLUDE_DIR})
