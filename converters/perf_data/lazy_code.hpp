#pragma once

#include <cstdint>
#include <functional>
#include <list>
#include <memory>
#include <string>

#include "libtrace/symbols/module.hpp"

namespace ludus::trace::perf_data {

// A recording of a whole machine maps thousands of files and samples few of them. So a module's file is opened only
// when an address in it is new, and only the most recently used stay open.
class OpenModules {
 public:
  using Opener = std::function<std::unique_ptr<stacks::UnwindingNamer>()>;

  // The module must not outlive this.
  std::shared_ptr<stacks::Module> Make(std::string name, Opener open);

 private:
  class LazyNamer;

  std::list<LazyNamer*> open_;  // The most recently used first.
};

// For code that is not at hand. Each address is named by its offset in the module, and ends its stack.
std::unique_ptr<stacks::UnwindingNamer> MakeOffsetNamer(std::string module, std::string problem);
// For code that has one name all through.
std::shared_ptr<stacks::Module> MakeOpaqueModule(const std::string& name);

}  // namespace ludus::trace::perf_data
