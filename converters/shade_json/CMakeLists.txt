ludus_library(shade_json PUBLIC ludus::order PRIVATE ludus::json)
