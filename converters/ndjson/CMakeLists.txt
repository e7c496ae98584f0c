ludus_library(ndjson PUBLIC ludus::order PRIVATE ludus::table)
