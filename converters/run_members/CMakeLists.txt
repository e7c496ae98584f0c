ludus_library(run_members PUBLIC ludus::model)
