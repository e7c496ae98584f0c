# Finds every library that the tool needs. What is missing or too old is reported in one message, with what to do.
set(lacking)
macro(ludus_need what) # The other arguments are the condition under which it is there.
  if(NOT (${ARGN}))
    string(APPEND lacking "  - ${what}\n")
  endif()
endmacro()

macro(ludus_need_header variable header what)
  find_path(${variable} ${header})
  ludus_need("${what}" ${variable})
endmacro()

macro(ludus_need_package name least what)
  find_package(${name} QUIET)
  if(${name}_FOUND)
    ludus_need("${name} ${least} or later (${what}), but ${${name}_VERSION} was found"
      ${name}_VERSION VERSION_GREATER_EQUAL ${least})
  else()
    ludus_need("${name} ${least} or later (${what})" FALSE)
  endif()
endmacro()

set(least_GNU 12)
set(least_Clang 14)
ludus_need("g++ ${least_GNU} or clang ${least_Clang}, or later, but ${CMAKE_CXX_COMPILER_VERSION} was found"
  CMAKE_CXX_COMPILER_VERSION VERSION_GREATER_EQUAL "${least_${CMAKE_CXX_COMPILER_ID}}")

find_package(Threads REQUIRED)
ludus_need_package(CLI11 2.1 libcli11-dev)
ludus_need_package(fmt 9 libfmt-dev)
ludus_need_package(simdjson 3 libsimdjson-dev)
ludus_need("simdjson 3 or 4, but ${simdjson_VERSION} was found" NOT simdjson_VERSION VERSION_GREATER_EQUAL 5)
find_package(ZLIB QUIET)
ludus_need("zlib (zlib1g-dev)" ZLIB_FOUND)

find_package(PkgConfig QUIET)
ludus_need("pkg-config" PKG_CONFIG_FOUND)
if(PKG_CONFIG_FOUND)
  pkg_check_modules(ZSTD QUIET IMPORTED_TARGET libzstd)
  ludus_need("zstd (libzstd-dev)" ZSTD_FOUND)
  pkg_check_modules(LZ4 QUIET IMPORTED_TARGET liblz4)
  ludus_need("lz4 (liblz4-dev)" LZ4_FOUND)
endif()

ludus_need_header(PFM_INCLUDE_DIR perfmon/pfmlib.h "libpfm4 (libpfm4-dev)")
ludus_need_header(LIBDW_INCLUDE_DIR elfutils/libdw.h "libdw (libdw-dev)")
ludus_need_header(LZMA_INCLUDE_DIR lzma.h "liblzma (liblzma-dev)")
ludus_need_header(PROTOZERO_INCLUDE_DIR protozero/pbf_reader.hpp "protozero (libprotozero-dev)")
ludus_need_header(BOOST_MATH_INCLUDE_DIR boost/math/distributions/students_t.hpp "Boost.Math (libboost-dev)")
ludus_need_header(TOML_INCLUDE_DIR toml++/toml.h "toml++ 3 (libtomlplusplus-dev)")
ludus_need_header(VULKAN_INCLUDE_DIR vulkan/vk_layer.h "the Vulkan headers (libvulkan-dev)")
find_path(IBERTY_INCLUDE_DIR libiberty/demangle.h)
find_library(IBERTY_LIBRARY iberty)
ludus_need("libiberty (libiberty-dev)" IBERTY_INCLUDE_DIR AND IBERTY_LIBRARY)

if(lacking)
  message(FATAL_ERROR "ludus-prof cannot be built here. It needs these, with Debian's package names in brackets:\n"
    "${lacking}"
    "Debian 12 and 13 have them all. On another system, use the release tarball, which needs no compiler and no "
    "libraries. See man/ludus-prof-install.7.md.")
endif()
