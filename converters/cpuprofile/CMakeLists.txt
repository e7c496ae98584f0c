ludus_library(cpuprofile PUBLIC ludus::transform PRIVATE ludus::profile)
