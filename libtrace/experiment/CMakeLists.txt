ludus_library(experiment PUBLIC ludus::gate ludus::record)
