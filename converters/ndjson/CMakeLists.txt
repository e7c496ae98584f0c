ludus_library(ndjson PUBLIC ludus::transform PRIVATE ludus::table)
