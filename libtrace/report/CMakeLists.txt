ludus_library(report PUBLIC ludus::analysis ludus::bisect_search ludus::gate ludus::history)

file(GLOB page_files CONFIGURE_DEPENDS page/*.js page/*.css)
add_custom_command(
  OUTPUT page_assets.cpp
  COMMAND ${CMAKE_COMMAND} -DPAGE=${CMAKE_CURRENT_SOURCE_DIR}/page -P ${CMAKE_CURRENT_SOURCE_DIR}/embed_page.cmake
  DEPENDS ${page_files} embed_page.cmake
  VERBATIM)
target_sources(ludus_report PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/page_assets.cpp)
