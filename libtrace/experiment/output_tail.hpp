#pragma once

#include <string>
#include <vector>

#include "libtrace/io/descriptor.hpp"

namespace ludus::trace {

// Takes what a process writes, and keeps only the end of it.
//
// It is a file in memory. A pipe would make the writer wait for its reader, and that wait would be measured.
class OutputTail {
 public:
  OutputTail();

  [[nodiscard]] int descriptor() const { return file_.get(); }
  void Clear() const;
  // Frees all but the end. Call it often while the process runs.
  void Trim() const;
  [[nodiscard]] std::vector<std::string> LastLines() const;

 private:
  Descriptor file_;
};

}  // namespace ludus::trace
