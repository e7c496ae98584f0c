# NAME.SECTION.md becomes a roff page.
find_program(LOWDOWN lowdown)
if(NOT LOWDOWN)
  message(STATUS "lowdown was not found, so the man pages are not built")
  return()
endif()

file(GLOB pages CONFIGURE_DEPENDS *.[1-9].md)
foreach(page IN LISTS pages)
  cmake_path(GET page FILENAME file)
  string(REGEX MATCH "^(.*)\\.([1-9])\\.md$" _ ${file})
  set(roff ${CMAKE_CURRENT_BINARY_DIR}/${CMAKE_MATCH_1}.${CMAKE_MATCH_2})
  add_custom_command(
    OUTPUT ${roff}
    COMMAND ${LOWDOWN} -s -Tman --out-no-smarty --nroff-nolinks -M title=${CMAKE_MATCH_1} -M section=${CMAKE_MATCH_2}
            -M "source=ludus-prof ${PROJECT_VERSION}" -o ${roff} ${page}
    DEPENDS ${page}
    VERBATIM)
  install(FILES ${roff} DESTINATION ${CMAKE_INSTALL_MANDIR}/man${CMAKE_MATCH_2})
  list(APPEND built ${roff})
endforeach()
add_custom_target(manual ALL DEPENDS ${built})
