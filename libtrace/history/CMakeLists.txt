ludus_library(history PUBLIC ludus::gate)
