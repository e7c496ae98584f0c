ludus_library(ninja_log PUBLIC ludus::transform)
