ludus_library(analysis PUBLIC ludus::order)
