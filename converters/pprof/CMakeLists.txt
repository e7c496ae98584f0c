ludus_library(pprof PUBLIC ludus::transform PRIVATE ludus::profile ludus::symbols)
target_include_directories(ludus_pprof SYSTEM PRIVATE ${PROTOZERO_INCLUDE_DIR})
