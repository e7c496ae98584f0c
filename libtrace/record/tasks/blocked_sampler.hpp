#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "libtrace/record/stacks/sampler.hpp"
#include "libtrace/record/tasks/task_news.hpp"

namespace ludus::trace {

// Gives blocked time its call stacks, by looking at the threads that are blocked every few milliseconds. That needs no
// right to sample the kernel, and costs the program nothing at a context switch.
//
// A wait that is longer than the time between two looks is always seen, and weighs its own length. A shorter one is
// seen by chance. The length of every wait is known, so the time of a thread's unseen waits is shared among the short
// ones that were seen: the shorter one is, the more others it stands for.
class BlockedSampler {
 public:
  static constexpr std::int64_t kLookEveryNs = 2'000'000;

  BlockedSampler(stacks::Sampler& sampler, MeasureId type, std::int64_t begin)
      : sampler_(sampler), type_(type), last_look_(begin) {}

  void Take(const TaskNews& news);
  // Take the news up to now first.
  void Look(std::int64_t now);
  // Gives out what has passed of long waits, so that a capture that is cut short has them.
  void CutOff(std::int64_t now, bool is_last);

  // Why some stacks could not be read. Empty if all could.
  [[nodiscard]] const std::string& problem() const { return problem_; }

 private:
  struct Wait {
    int pid = 0;
    std::int64_t since = 0;
    std::int64_t look_gap_ns = 0;  // Before the look that saw it.
    stacks::HeldStack stack{};
  };
  // What a thread has waited since it was last given out.
  struct ShortWaits {
    int pid = 0;
    std::int64_t unseen_since = 0;
    std::int64_t unseen_ns = 0;
    std::vector<std::pair<Wait, std::int64_t>> seen{};  // With their lengths.
  };

  std::optional<stacks::HeldStack> StackOf(int pid, int tid);
  void GiveOut(int tid, const Wait& wait, std::int64_t weight);
  void GiveOut(int tid, const ShortWaits& waits);

  stacks::Sampler& sampler_;
  MeasureId type_;
  std::map<int, Wait> unseen_;
  std::map<int, Wait> seen_;
  std::map<int, ShortWaits> short_waits_;
  std::int64_t last_look_;
  std::string problem_;
};

}  // namespace ludus::trace
