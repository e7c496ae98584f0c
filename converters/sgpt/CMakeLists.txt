ludus_library(sgpt PUBLIC ludus::transform PkgConfig::ZSTD PRIVATE ludus::run_members ZLIB::ZLIB)
target_compile_definitions(ludus_sgpt PRIVATE LUDUS_PROF_VERSION="${PROJECT_VERSION}")
