ludus_library(speedscope PUBLIC ludus::order PRIVATE ludus::profile)
