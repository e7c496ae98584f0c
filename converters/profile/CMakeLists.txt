ludus_library(profile PUBLIC ludus::analysis)
