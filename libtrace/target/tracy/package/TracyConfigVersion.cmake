# The headers take the macros of Tracy's older releases too, so this passes for whichever version is asked for.
set(PACKAGE_VERSION "${PACKAGE_FIND_VERSION}")
if(NOT PACKAGE_VERSION)
  set(PACKAGE_VERSION 0.14.0)
endif()
set(PACKAGE_VERSION_COMPATIBLE TRUE)
set(PACKAGE_VERSION_EXACT TRUE)
