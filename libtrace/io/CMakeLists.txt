ludus_library(io PUBLIC ludus::base Threads::Threads PRIVATE ZLIB::ZLIB PkgConfig::ZSTD ${CMAKE_DL_LIBS})
target_compile_definitions(ludus_io PRIVATE ZLIB_CONST)
