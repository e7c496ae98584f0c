ludus_library(speedscope PUBLIC ludus::transform PRIVATE ludus::profile)
