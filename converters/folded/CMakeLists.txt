ludus_library(folded PUBLIC ludus::order PRIVATE ludus::profile ludus::escape)
