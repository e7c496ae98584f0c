ludus_library(model PUBLIC ludus::json)
