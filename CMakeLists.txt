cmake_minimum_required(VERSION 3.21)
project(ludus-prof VERSION 0.2.0 LANGUAGES CXX)

option(LUDUS_PROF_TESTS "Build the tests and the benchmark's helpers" OFF)
option(LUDUS_PROF_WERROR "Treat compiler warnings as errors" OFF)
option(LUDUS_PROF_JOIN "Compile the files of a folder together, which is quicker from nothing" ON)
option(LUDUS_PROF_TARBALL "Pack the tool with the libraries that it uses; cmd/package/release sets this" OFF)
option(LUDUS_PROF_SANITIZE "Build with clang under AddressSanitizer and UBSan, for the tests and the fuzzer" OFF)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")
if(LUDUS_PROF_SANITIZE)
  set(CMAKE_CXX_FLAGS_RELEASE "-O1 -gline-tables-only")
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
# Libraries from outside the system's folders are still found after installing.
set(CMAKE_INSTALL_RPATH_USE_LINK_PATH ON)

find_program(CCACHE ccache)
if(CCACHE AND NOT CMAKE_CXX_COMPILER_LAUNCHER)
  set(CMAKE_CXX_COMPILER_LAUNCHER ${CCACHE})
endif()

add_compile_options(-Wall -Wextra -Wshadow -Wconversion -Wno-sign-conversion)
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  # GCC 12 sees overlapping copies in plain std::string concatenation.
  add_compile_options(-Wno-restrict)
  # From GCC 13, it takes any reference from a function with a temporary argument for dangling.
  add_compile_options($<$<VERSION_GREATER_EQUAL:$<CXX_COMPILER_VERSION>,13>:-Wno-dangling-reference>)
  # It takes a joined file for a header.
  add_compile_options(-Wno-subobject-linkage)
  # It also joins loads of fields that were just stored one by one, which stalls every hot loop here.
  add_compile_options(-fno-tree-slp-vectorize)
endif()
if(LUDUS_PROF_WERROR)
  add_compile_options(-Werror)
endif()

include(GNUInstallDirs)
include(cmd/package/dependencies.cmake)

# A dozen files compile in a third of the time as one. So names in anonymous namespaces must differ within a folder.
function(ludus_join_files target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ${LUDUS_PROF_JOIN} UNITY_BUILD_BATCH_SIZE 12)
endfunction()

# A folder is a library, so a use of another folder that is not declared here fails to link.
function(ludus_library name)
  cmake_parse_arguments(PARSE_ARGV 1 ARG "" "" "FOLDERS;PUBLIC;PRIVATE")
  list(TRANSFORM ARG_FOLDERS APPEND /*.cpp)
  file(GLOB sources CONFIGURE_DEPENDS *.cpp ${ARG_FOLDERS})
  add_library(ludus_${name} STATIC ${sources})
  add_library(ludus::${name} ALIAS ludus_${name})
  target_include_directories(ludus_${name} PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}>)
  target_link_libraries(ludus_${name} PUBLIC ${ARG_PUBLIC} PRIVATE ${ARG_PRIVATE} fmt::fmt)
  ludus_join_files(ludus_${name})
endfunction()

# What cmd/run builds: the tool, and whatever it or the README starts.
add_custom_target(programs)

add_subdirectory(libtrace)
add_subdirectory(converters)
add_subdirectory(cmd)
add_subdirectory(fixtures)
add_subdirectory(man)
if(LUDUS_PROF_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
