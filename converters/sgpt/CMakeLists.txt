ludus_library(sgpt PUBLIC ludus::transform PRIVATE ludus::run_members ZLIB::ZLIB PkgConfig::ZSTD)
target_compile_definitions(ludus_sgpt PRIVATE LUDUS_PROF_VERSION="${PROJECT_VERSION}")
