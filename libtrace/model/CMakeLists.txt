ludus_library(model)
