ludus_library(json PUBLIC ludus::model)
