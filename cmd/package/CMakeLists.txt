# What is installed besides the programs, the probe and the manual; and the Debian package or the tarball of it all.

# The converters and every folder that they use, as one archive: how the code is divided is no part of the interface.
set(parts ludus::converters ludus::analysis)
set(objects)
set(others)
while(parts)
  list(POP_FRONT parts part)
  if(NOT part MATCHES "^ludus::")
    list(APPEND others ${part})
  elseif(NOT "$<TARGET_OBJECTS:${part}>" IN_LIST objects)
    list(APPEND objects $<TARGET_OBJECTS:${part}>)
    get_target_property(uses ${part} LINK_LIBRARIES)
    list(APPEND parts ${uses})
  endif()
endwhile()
list(REMOVE_ITEM others
  Threads::Threads ZLIB::ZLIB PkgConfig::ZSTD PkgConfig::LZ4 fmt::fmt simdjson::simdjson ${IBERTY_LIBRARY}
  ${CMAKE_DL_LIBS})
if(others)
  message(FATAL_ERROR "ludus-prof-config.cmake.in and debian.cmake do not know that the library needs ${others}")
endif()
add_library(ludus_trace STATIC ${objects})
set_target_properties(ludus_trace PROPERTIES OUTPUT_NAME ludus-trace LINKER_LANGUAGE CXX)
install(TARGETS ludus_trace)

# Only the headers that man/ludus-trace.3.md names, and what they include.
configure_file(install-headers.cmake.in install-headers.cmake @ONLY)
install(SCRIPT ${CMAKE_CURRENT_BINARY_DIR}/install-headers.cmake)

include(CMakePackageConfigHelpers)
file(RELATIVE_PATH LIB_TO_INCLUDE ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(ludus-prof-config.cmake.in ludus-prof-config.cmake @ONLY)
write_basic_package_version_file(ludus-prof-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/ludus-prof-config.cmake
  ${CMAKE_CURRENT_BINARY_DIR}/ludus-prof-config-version.cmake
  DESTINATION ${CMAKE_INSTALL_LIBDIR}/cmake/ludus-prof)

# A program for another machine cannot be run here, so its completions ask it for the real ones on first use.
function(ludus_completions shell file folder)
  if(CMAKE_CROSSCOMPILING)
    set(script ask.${shell})
  else()
    set(script ${CMAKE_CURRENT_BINARY_DIR}/completions.${shell})
    add_custom_command(OUTPUT ${script} COMMAND ludus-prof completions ${shell} > completions.${shell}
      DEPENDS ludus-prof)
    add_custom_target(${shell}_completions ALL DEPENDS ${script})
  endif()
  install(FILES ${script} DESTINATION ${CMAKE_INSTALL_DATADIR}/${folder} RENAME ${file})
endfunction()
ludus_completions(bash ludus-prof bash-completion/completions)
ludus_completions(zsh _ludus-prof zsh/site-functions)

install(FILES ${PROJECT_SOURCE_DIR}/README.md TYPE DOC)

if(LUDUS_PROF_TARBALL)
  include(tarball.cmake)
else()
  include(debian.cmake)
endif()
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_STRIP_FILES ON)
set(CPACK_OUTPUT_CONFIG_FILE ${PROJECT_BINARY_DIR}/CPackConfig.cmake)
include(CPack)
