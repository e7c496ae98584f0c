ludus_library(transform PUBLIC ludus::order)
