# CPack runs this on the tree that it is about to pack. Debian compresses the manual, and its zsh looks elsewhere.
set(share "${CPACK_TEMPORARY_DIRECTORY}${CPACK_PACKAGING_INSTALL_PREFIX}/share")
file(RENAME "${share}/zsh/site-functions" "${share}/zsh/vendor-completions")
file(GLOB pages "${share}/man/man*/*")
if(NOT pages)
  message(FATAL_ERROR "The package would have no manual: install lowdown, and configure again")
endif()
execute_process(COMMAND gzip -9n ${pages} COMMAND_ERROR_IS_FATAL ANY)
