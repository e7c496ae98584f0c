ludus_library(typhon PUBLIC ludus::transform PRIVATE PkgConfig::LZ4)
