ludus_library(json PUBLIC ludus::base)
