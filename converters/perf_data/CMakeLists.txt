ludus_library(perf_data PUBLIC ludus::transform PRIVATE ludus::symbols PkgConfig::ZSTD)
