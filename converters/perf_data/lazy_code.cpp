#include "converters/perf_data/lazy_code.hpp"

#include <utility>

#include <fmt/format.h>

namespace ludus::trace::perf_data {
namespace {

// Each holds up to four descriptors, and a process often may have only 1024.
constexpr std::size_t kMostOpenModules = 128;

class AbsentCode final : public stacks::UnwindingNamer {
 public:
  AbsentCode(std::string module, std::string problem) : module_(std::move(module)), problem_(std::move(problem)) {}

  std::vector<stacks::Call> CallsAt(std::uint64_t offset) override {
    return {{problem_.empty() ? module_ : fmt::format("{}+{:#x}", module_, offset)}};
  }
  [[nodiscard]] std::string_view Problem() const override { return problem_; }
  stacks::FrameRule RuleAt(std::uint64_t /*offset*/) override { return stacks::FrameRule::Unknown(); }

 private:
  std::string module_, problem_;
};

}  // namespace

class OpenModules::LazyNamer final : public stacks::UnwindingNamer {
 public:
  LazyNamer(std::list<LazyNamer*>& open, Opener opener) : open_(open), opener_(std::move(opener)) {}
  ~LazyNamer() override { Close(); }

  std::vector<stacks::Call> CallsAt(std::uint64_t offset) override { return Opened().CallsAt(offset); }
  [[nodiscard]] std::string_view Problem() const override { return namer_ ? namer_->Problem() : std::string_view(); }
  stacks::FrameRule RuleAt(std::uint64_t offset) override { return Opened().RuleAt(offset); }

 private:
  UnwindingNamer& Opened() {
    if (namer_) {
      open_.splice(open_.begin(), open_, entry_);
      return *namer_;
    }
    if (open_.size() == kMostOpenModules) open_.back()->Close();
    std::unique_ptr<UnwindingNamer> opened = opener_();
    entry_ = open_.insert(open_.begin(), this);
    return *(namer_ = std::move(opened));
  }

  void Close() {
    if (std::exchange(namer_, nullptr)) open_.erase(entry_);
  }

  std::list<LazyNamer*>& open_;
  Opener opener_;
  std::unique_ptr<UnwindingNamer> namer_;
  std::list<LazyNamer*>::iterator entry_;  // While it is open.
};

std::shared_ptr<stacks::Module> OpenModules::Make(std::string name, Opener open) {
  std::unique_ptr<stacks::UnwindingNamer> namer = std::make_unique<LazyNamer>(open_, std::move(open));
  return std::make_shared<stacks::Module>(std::move(name), std::move(namer));
}

std::unique_ptr<stacks::UnwindingNamer> MakeOffsetNamer(std::string module, std::string problem) {
  return std::make_unique<AbsentCode>(std::move(module), std::move(problem));
}

std::shared_ptr<stacks::Module> MakeOpaqueModule(const std::string& name) {
  return std::make_shared<stacks::Module>(name, MakeOffsetNamer(name, ""));
}

}  // namespace ludus::trace::perf_data
