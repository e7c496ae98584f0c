add_subdirectory(probes)

ludus_library(record PUBLIC ludus::io PRIVATE ludus::probe_reader ${PFM_LIBRARY})
target_include_directories(ludus_record SYSTEM PRIVATE ${PFM_INCLUDE_DIR})
