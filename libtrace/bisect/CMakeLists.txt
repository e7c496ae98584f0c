add_subdirectory(search)
ludus_library(bisect PUBLIC ludus::bisect_search ludus::experiment)
