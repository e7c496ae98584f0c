# Only the headers of libdw and liblzma are used here: each library is loaded when it is needed.
ludus_library(symbols PUBLIC ludus::io ludus::model PRIVATE ${IBERTY_LIBRARY} ZLIB::ZLIB PkgConfig::ZSTD)
target_include_directories(ludus_symbols SYSTEM PRIVATE ${LIBDW_INCLUDE_DIR} ${LZMA_INCLUDE_DIR} ${IBERTY_INCLUDE_DIR})
