ludus_library(perfetto PUBLIC ludus::transform PRIVATE ludus::run_members ZLIB::ZLIB PkgConfig::ZSTD)
target_include_directories(ludus_perfetto SYSTEM PRIVATE ${PROTOZERO_INCLUDE_DIR})
target_compile_definitions(ludus_perfetto PRIVATE ZLIB_CONST)
