ludus_library(csv PUBLIC ludus::transform PRIVATE ludus::table)
