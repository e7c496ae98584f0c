ludus_library(report PUBLIC ludus::analysis ludus::gate)
