#include "libtrace/record/counters/every_thread.hpp"

#include <algorithm>

#include "libtrace/record/process/proc.hpp"

namespace ludus::trace {
namespace {

std::vector<int> AllThreadsOf(int root) {
  std::vector<int> all;
  for (const int pid : TreeOf(root)) {
    for (const int thread : ThreadsOf(pid)) all.push_back(thread);
  }
  std::sort(all.begin(), all.end());
  all.erase(std::unique(all.begin(), all.end()), all.end());
  return all;
}

}  // namespace

// A thread that appears while we open may or may not have inherited the events, and opening them on it could count it
// twice. So we start over; and if threads keep appearing, we would rather miss one and say so.
void OpenOnEveryThread(const Subject& subject, bool running, const std::string& what,
                       const std::function<void(const std::vector<int>& threads)>& open) {
  constexpr int kMostTries = 20;
  if (!running) return open({subject.pid});
  for (int tries = 0; tries < kMostTries; ++tries) {
    const std::vector<int> before = AllThreadsOf(subject.pid);
    open(before);
    const std::vector<int> after = AllThreadsOf(subject.pid);
    if (std::includes(before.begin(), before.end(), after.begin(), after.end())) return;
  }
  subject.run.unavailable.push_back({what + " of threads that began while the recorder attached",
                                     "the process starts threads too fast to be sure of them; launch it instead"});
}

}  // namespace ludus::trace
