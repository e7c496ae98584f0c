pkg_check_modules(LZ4 REQUIRED IMPORTED_TARGET liblz4)
ludus_library(typhon PUBLIC ludus::transform PRIVATE PkgConfig::LZ4)
