ludus_library(table PUBLIC ludus::analysis PRIVATE)
