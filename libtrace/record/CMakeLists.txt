ludus_library(record PUBLIC ludus::io PRIVATE ${PFM_LIBRARY})
target_include_directories(ludus_record SYSTEM PRIVATE ${PFM_INCLUDE_DIR})
