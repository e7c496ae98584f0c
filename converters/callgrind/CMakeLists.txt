ludus_library(callgrind PUBLIC ludus::transform PRIVATE ludus::analysis)
