ludus_library(sgpt PUBLIC ludus::transform PRIVATE ZLIB::ZLIB PkgConfig::ZSTD)
target_compile_definitions(ludus_sgpt PRIVATE LUDUS_PROF_VERSION="${PROJECT_VERSION}")
