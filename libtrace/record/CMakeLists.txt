# A library of its own, since a program that exports its own capture links it.
add_subdirectory(probes/decoding)

ludus_library(record FOLDERS process counters stacks probes heap frames tasks flight
  PUBLIC ludus::io ludus::model PRIVATE ludus::probe_reader ludus::symbols)
target_include_directories(ludus_record SYSTEM PRIVATE ${PFM_INCLUDE_DIR})

file(RELATIVE_PATH bin_to_shim ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR}/ludus-prof)
set_source_files_properties(process/preloading.cpp PROPERTIES COMPILE_DEFINITIONS LUDUS_BIN_TO_SHIM="${bin_to_shim}")
