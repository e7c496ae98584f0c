#pragma once

#include <cstdint>
#include <deque>
#include <memory>
#include <string>
#include <vector>

#include "libtrace/model/trace.hpp"
#include "libtrace/symbols/frame_rule.hpp"
#include "libtrace/symbols/namer.hpp"
#include "libtrace/symbols/perf_map.hpp"

namespace ludus::trace::stacks {

class Module;
class UnwindTable;

// An address that was seen on a stack. libdw is asked about each once, and three threads fill it in, one after another.
struct Place {
  Module& module;
  std::uint64_t offset;
  FrameRule rule{};                  // The sampler's.
  bool has_sought_rule = false;      // The sampler's.
  std::uint64_t listed_in = 0;       // The sampler's: the last StackBatch that asked for its name.
  std::vector<Call> calls{};         // The namer's, until the meter has made them into frames.
  std::vector<StackFrame> frames{};  // The meter's, with no callers.
  bool nameless = false;             // The meter's: generated code that no map lists so far.
};

// One body of code whose addresses we can name: an executable, a shared library, the kernel, or all the code that one
// process generated at run time.
class Module : public std::enable_shared_from_this<Module> {
 public:
  // The file is closed if it could not be found.
  Module(std::string name, CodeFile file);
  Module(std::string name, std::unique_ptr<Namer> namer);
  // For a reader that does all on one thread.
  Module(std::string name, std::unique_ptr<UnwindingNamer> namer);
  // The code that the first of the writers generated.
  explicit Module(const std::vector<MapWriter>& writers);
  ~Module();

  [[nodiscard]] const std::string& name() const { return name_; }
  // Whether an address may come to mean something else.
  [[nodiscard]] bool Changes() const { return generated_rules_ != nullptr; }
  [[nodiscard]] bool is_named_at_exit() const { return is_named_at_exit_; }

  // For the sampler's thread. A place lasts as long as its module.
  Place& PlaceAt(std::uint64_t offset, bool with_rule);
  // For the namer's thread.
  Namer& namer() { return *namer_; }

 private:
  std::string name_;
  CodeFile file_;
  UnwindingNamer* rules_ = nullptr;  // Of code that is not in `file_`.
  std::unique_ptr<Namer> namer_;
  std::unique_ptr<UnwindTable> unwind_table_;
  std::unique_ptr<GeneratedCode> generated_rules_;  // The sampler's thread cannot share the namer's.
  bool is_named_at_exit_ = false;
  DenseIndex<std::uint64_t> offsets_;
  std::deque<Place> places_;
};

}  // namespace ludus::trace::stacks
