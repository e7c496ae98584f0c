#pragma once

#include <map>
#include <optional>
#include <string>

#include "libtrace/record/stacks/sampler.hpp"
#include "libtrace/record/tasks/task_news.hpp"

namespace ludus::trace {

// Gives blocked time its call stacks, by looking at the threads that are blocked every few milliseconds. That needs no
// right to sample the kernel, and costs the program nothing at a context switch.
//
// A wait that is longer than the time between two looks is always seen, and weighs its own length. A shorter one is
// seen by chance, and then weighs that time. So the weights are unbiased.
class BlockedSampler {
 public:
  static constexpr std::int64_t kLookEveryNs = 2'000'000;

  BlockedSampler(stacks::Sampler& sampler, MeasureId type, std::int64_t begin)
      : sampler_(sampler), type_(type), last_look_(begin) {}

  void Take(const TaskNews& news);
  // Take the news up to now first.
  void Look(std::int64_t now);
  // Gives out what has passed of long waits, so that a capture that is cut short has them.
  void CutOff(std::int64_t now);

  // Why some stacks could not be read. Empty if all could.
  [[nodiscard]] const std::string& problem() const { return problem_; }

 private:
  struct Wait {
    int pid = 0;
    std::int64_t since = 0;
    std::int64_t least_weight = 0;
    stacks::HeldStack stack{};
  };

  std::optional<stacks::HeldStack> StackOf(int pid, int tid);
  void GiveOut(int tid, Wait& wait, std::int64_t until);

  stacks::Sampler& sampler_;
  MeasureId type_;
  std::map<int, Wait> unseen_;
  std::map<int, Wait> seen_;
  std::int64_t last_look_;
  std::string problem_;
};

}  // namespace ludus::trace
