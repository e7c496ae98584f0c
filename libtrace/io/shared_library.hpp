#pragma once

#include <string>

namespace ludus::trace {

// A library that is loaded when it is first needed, because linking it would slow the start of every command. It stays
// loaded. Its functions are best kept as the members of one struct:
//
//   struct Zlib {
//     SharedLibrary library{"libz.so.1", "zlib1g"};
//     LUDUS_LOAD_FUNCTION(library, crc32);
//   };
class SharedLibrary {
 public:
  // Throws an Error that names the Debian package to install.
  SharedLibrary(std::string file, std::string package);

  // Looks in the libraries that this one needs too. Throws Error.
  template <class Function>
  Function* Find(const char* name) const {
    return reinterpret_cast<Function*>(AddressOf(name));
  }

 private:
  void* AddressOf(const char* name) const;

  std::string file_;
  std::string package_;
  void* handle_;
};

}  // namespace ludus::trace

// Declares a pointer with the name and the type that the library's header gives the function.
// NOLINTNEXTLINE(bugprone-macro-parentheses)
#define LUDUS_LOAD_FUNCTION(library, name) decltype(&::name) name = (library).Find<decltype(::name)>(#name)
