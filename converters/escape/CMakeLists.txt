ludus_library(escape PRIVATE ludus::model)
