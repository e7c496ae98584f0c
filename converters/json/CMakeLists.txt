ludus_library(json PUBLIC ludus::io)
