ludus_library(csv PUBLIC ludus::order PRIVATE ludus::table ludus::escape)
