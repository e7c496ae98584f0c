#pragma once

#include <elfutils/libdw.h>
#include <elfutils/libdwelf.h>
#include <gelf.h>

#include "libtrace/io/shared_library.hpp"

namespace ludus::trace::stacks {

// What is used of libdw and libelf. None of libdwfl is, since that is the part that asks debuginfod servers.
struct Libdw {
  SharedLibrary library{"libdw.so.1", "libdw1"};
  LUDUS_LOAD_FUNCTION(library, elf_version);
  LUDUS_LOAD_FUNCTION(library, elf_begin);
  LUDUS_LOAD_FUNCTION(library, elf_end);
  LUDUS_LOAD_FUNCTION(library, elf_getphdrnum);
  LUDUS_LOAD_FUNCTION(library, elf_getshdrstrndx);
  LUDUS_LOAD_FUNCTION(library, elf_nextscn);
  LUDUS_LOAD_FUNCTION(library, elf_getdata);
  LUDUS_LOAD_FUNCTION(library, elf_strptr);
  LUDUS_LOAD_FUNCTION(library, elf_compress);
  LUDUS_LOAD_FUNCTION(library, gelf_getehdr);
  LUDUS_LOAD_FUNCTION(library, gelf_getphdr);
  LUDUS_LOAD_FUNCTION(library, gelf_getshdr);
  LUDUS_LOAD_FUNCTION(library, gelf_update_shdr);
  LUDUS_LOAD_FUNCTION(library, gelf_getchdr);
  LUDUS_LOAD_FUNCTION(library, gelf_fsize);
  LUDUS_LOAD_FUNCTION(library, gelf_getsym);
  LUDUS_LOAD_FUNCTION(library, dwelf_elf_gnu_build_id);
  LUDUS_LOAD_FUNCTION(library, dwelf_elf_gnu_debuglink);
  LUDUS_LOAD_FUNCTION(library, dwarf_begin_elf);
  LUDUS_LOAD_FUNCTION(library, dwarf_end);
  LUDUS_LOAD_FUNCTION(library, dwarf_errmsg);
  LUDUS_LOAD_FUNCTION(library, dwarf_setalt);
  LUDUS_LOAD_FUNCTION(library, dwarf_getcfi);
  LUDUS_LOAD_FUNCTION(library, dwarf_getcfi_elf);
  LUDUS_LOAD_FUNCTION(library, dwarf_cfi_end);
  LUDUS_LOAD_FUNCTION(library, dwarf_cfi_addrframe);
  LUDUS_LOAD_FUNCTION(library, dwarf_frame_info);
  LUDUS_LOAD_FUNCTION(library, dwarf_frame_cfa);
  LUDUS_LOAD_FUNCTION(library, dwarf_frame_register);
  LUDUS_LOAD_FUNCTION(library, dwarf_get_units);
  LUDUS_LOAD_FUNCTION(library, dwarf_cu_info);
  LUDUS_LOAD_FUNCTION(library, dwarf_diecu);
  LUDUS_LOAD_FUNCTION(library, dwarf_child);
  LUDUS_LOAD_FUNCTION(library, dwarf_siblingof);
  LUDUS_LOAD_FUNCTION(library, dwarf_tag);
  LUDUS_LOAD_FUNCTION(library, dwarf_diename);
  LUDUS_LOAD_FUNCTION(library, dwarf_srclang);
  LUDUS_LOAD_FUNCTION(library, dwarf_ranges);
  LUDUS_LOAD_FUNCTION(library, dwarf_haspc);
  LUDUS_LOAD_FUNCTION(library, dwarf_hasattr);
  LUDUS_LOAD_FUNCTION(library, dwarf_attr);
  LUDUS_LOAD_FUNCTION(library, dwarf_attr_integrate);
  LUDUS_LOAD_FUNCTION(library, dwarf_formstring);
  LUDUS_LOAD_FUNCTION(library, dwarf_formudata);
  LUDUS_LOAD_FUNCTION(library, dwarf_formref_die);
  LUDUS_LOAD_FUNCTION(library, dwarf_getsrc_die);
  LUDUS_LOAD_FUNCTION(library, dwarf_lineno);
  LUDUS_LOAD_FUNCTION(library, dwarf_linesrc);
  LUDUS_LOAD_FUNCTION(library, dwarf_getsrcfiles);
  LUDUS_LOAD_FUNCTION(library, dwarf_filesrc);
  unsigned version = elf_version(EV_CURRENT);  // libelf does nothing until it has been told.
};

// The first call throws Error if the library is not installed.
inline const Libdw& Dw() {
  static const Libdw loaded;
  return loaded;
}

}  // namespace ludus::trace::stacks
