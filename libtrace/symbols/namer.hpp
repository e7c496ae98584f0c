#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "libtrace/symbols/code_file.hpp"
#include "libtrace/symbols/frame_rule.hpp"

namespace ludus::trace::stacks {

// A function that is running at an address, and where in its source.
struct Call {
  std::string function;
  std::string file{};
  std::uint32_t line = 0;
};

// Names the code of one module.
class Namer {
 public:
  Namer() = default;
  Namer(const Namer&) = delete;
  Namer& operator=(const Namer&) = delete;
  virtual ~Namer() = default;

  // The function, and then those inlined into it, from the outermost in. Never empty.
  virtual std::vector<Call> CallsAt(std::uint64_t offset) = 0;
  // Why some of the names given so far are poorer than they could be, with the remedy. Empty if nothing is amiss.
  [[nodiscard]] virtual std::string_view Problem() const { return {}; }
};

// Names code and also unwinds it, for one thread.
class UnwindingNamer : public Namer {
 public:
  virtual FrameRule RuleAt(std::uint64_t offset) = 0;
};

inline constexpr const char* kKernel = "[kernel]";
inline constexpr const char* kVdso = "[vdso]";
inline constexpr const char* kGeneratedCode = "[jit]";

// These read nothing until they are asked.

// Takes offsets in the file, which must outlive it and may be closed. `module` is for what has no symbol.
std::unique_ptr<Namer> MakeFileNamer(const CodeFile& file, std::string module);
std::unique_ptr<UnwindingNamer> MakeUnwindingNamer(CodeFile file, std::string module);
// Takes addresses, and reads /proc/kallsyms.
std::unique_ptr<Namer> MakeKernelNamer();

}  // namespace ludus::trace::stacks
