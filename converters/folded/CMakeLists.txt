ludus_library(folded PUBLIC ludus::transform PRIVATE ludus::profile)
