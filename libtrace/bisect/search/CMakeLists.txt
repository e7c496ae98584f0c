ludus_library(bisect_search PUBLIC ludus::gate)
