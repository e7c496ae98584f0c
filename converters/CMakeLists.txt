add_subdirectory(json)
add_subdirectory(chrome_json)
add_subdirectory(sgpt)
add_subdirectory(shade_json)
add_subdirectory(typhon)
add_subdirectory(report)
add_subdirectory(probe_export)

ludus_library(converters PUBLIC ludus::order PRIVATE ludus::chrome_json ludus::sgpt ludus::shade_json ludus::typhon)
