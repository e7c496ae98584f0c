#include "libtrace/record/tasks/blocked_sampler.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <sstream>

#include <fmt/format.h>

#include "libtrace/record/stacks/stack_options.hpp"

namespace ludus::trace {
namespace {

// Stops at the first page that is not mapped.
std::string ReadMemory(const Descriptor& memory, std::uint64_t address, std::size_t size) {
  std::string bytes(size, '\0');
  bytes.resize(std::max<ssize_t>(pread(memory.get(), bytes.data(), size, static_cast<off_t>(address)), 0));
  return bytes;
}

// The kernel tells only the stack pointer and the program counter of a blocked thread. If a function's frame is found
// through its frame pointer, and nothing that it called has saved that, then its prologue says how far above the stack
// pointer that lies. This is x86-64's; zero if there is no such prologue.
std::uint64_t FindFramePointer(const Descriptor& memory, const stacks::FrameRule& rule,
                               const stacks::Registers& registers) {
  using namespace std::string_view_literals;
  constexpr std::string_view kSetsFramePointer = "\x48\x89\xe5"sv;
  constexpr std::string_view kMakesSmallRoom = "\x48\x83\xec"sv;
  constexpr std::string_view kMakesRoom = "\x48\x81\xec"sv;
  constexpr std::size_t kPage = 4096;
  constexpr std::size_t kLongestPrologue = 48;
  const std::uint64_t address = registers[stacks::kProgramCounter];
  std::string code;
  for (int pages = 0; pages < 4 && code.find(kSetsFramePointer) == std::string::npos; ++pages) {
    const std::uint64_t end = address - code.size();
    code.insert(0, ReadMemory(memory, (end - 1) / kPage * kPage, (end - 1) % kPage + 1));
  }
  const std::size_t start = code.rfind(kSetsFramePointer);
  if (!stacks::kCallPushesAddress || start == std::string::npos) return 0;
  const std::string_view prologue = std::string_view(code).substr(start, kLongestPrologue);
  const std::size_t at = std::min(prologue.find(kMakesSmallRoom), prologue.find(kMakesRoom));
  std::uint32_t room = 0;
  if (at != std::string_view::npos) {
    const std::string_view number =
        prologue.substr(at + kMakesRoom.size(), prologue.substr(at).starts_with(kMakesRoom) ? 4 : 1);
    std::memcpy(&room, number.data(), number.size());
  }
  const auto saved =
      std::ranges::count(rule.program, stacks::FrameRule::kLoadFromFrame, &stacks::FrameRule::Operation::code);
  // Two of those are the return address and the frame pointer itself. A call is made at a multiple of 16.
  return registers[stacks::kStackPointer] + (room + 8 * static_cast<std::uint64_t>(saved - 2) + 15) / 16 * 16;
}

}  // namespace

void BlockedSampler::Take(const TaskNews& news) {
  if (news.kind > TaskNews::kBlocked && news.kind != TaskNews::kEnded) return;
  if (const auto missed = unseen_.extract(news.tid)) {
    ShortWaits& waits = short_waits_[news.tid];
    if (waits.unseen_ns == 0) waits.unseen_since = missed.mapped().since;
    waits.pid = missed.mapped().pid;
    waits.unseen_ns += news.time - missed.mapped().since;
  }
  if (auto seen = seen_.extract(news.tid)) {
    const std::int64_t length = news.time - seen.mapped().since;
    if (length >= seen.mapped().look_gap_ns) {
      GiveOut(news.tid, seen.mapped(), length);
    } else {
      short_waits_[news.tid].seen.emplace_back(std::move(seen.mapped()), length);
    }
  }
  if (news.kind == TaskNews::kBlocked) unseen_[news.tid] = {news.pid, news.time};
}

std::optional<stacks::HeldStack> BlockedSampler::StackOf(int pid, int tid) {
  const std::string folder = fmt::format("/proc/{}/task/{}", pid, tid);
  const std::optional<std::string> call = ReadSmallFile(folder + "/syscall");
  if (!call && (errno == EPERM || errno == EACCES)) {
    problem_ =
        "the recorder may not trace the process; it must be launched by the recorder and stay dumpable, unless that is "
        "root";
    return stacks::HeldStack{};
  }
  // The line ends with the stack pointer and the program counter, unless the thread has been woken.
  stacks::Registers registers{};
  std::istringstream words(call.value_or(""));
  for (std::string word; words >> word;) {
    registers[stacks::kStackPointer] =
        std::exchange(registers[stacks::kProgramCounter], std::strtoull(word.c_str(), nullptr, 16));
  }
  if (registers[stacks::kStackPointer] == 0) return std::nullopt;
  const Descriptor memory(open((folder + "/mem").c_str(), O_RDONLY | O_CLOEXEC));
  const std::string stack = ReadMemory(memory, registers[stacks::kStackPointer], StackOptions::kMostCopied);
  if (ReadSmallFile(folder + "/syscall") != call) return std::nullopt;
  return sampler_.Unwind(pid, registers, {registers[stacks::kStackPointer], stack},
                         std::bind_front(FindFramePointer, std::cref(memory)));
}

void BlockedSampler::Look(std::int64_t now) {
  const std::int64_t since_last_look = now - std::exchange(last_look_, now);
  for (auto next = unseen_.begin(); next != unseen_.end();) {
    const auto wait = next++;
    std::optional<stacks::HeldStack> stack = StackOf(wait->second.pid, wait->first);
    if (!stack) continue;
    wait->second.stack = std::move(*stack);
    wait->second.look_gap_ns = since_last_look;
    seen_.insert(unseen_.extract(wait));
  }
}

void BlockedSampler::GiveOut(int tid, const Wait& wait, std::int64_t weight) {
  const Measure measure{MeasureKind::kWeight, type_, weight};
  if (weight > 0)
    sampler_.Add({wait.since, wait.pid, tid, wait.stack.ending, WithMeasures({&measure, 1}, "")}, wait.stack);
}

void BlockedSampler::GiveOut(int tid, const ShortWaits& waits) {
  if (waits.seen.empty()) return GiveOut(tid, Wait{waits.pid, waits.unseen_since}, waits.unseen_ns);
  Int128 all_shares = 0;
  for (const auto& [wait, length] : waits.seen) all_shares += wait.look_gap_ns - length;
  for (const auto& [wait, length] : waits.seen)
    GiveOut(tid, wait,
            length + static_cast<std::int64_t>(Int128{waits.unseen_ns} * (wait.look_gap_ns - length) / all_shares));
}

void BlockedSampler::CutOff(std::int64_t now, bool is_last) {
  // Unseen time waits this long for a stack to stand for it, and then goes without one.
  constexpr std::int64_t kLongestWithoutStackNs = 500'000'000;
  for (auto& [tid, wait] : seen_) {
    if (now - wait.since < wait.look_gap_ns && !is_last) continue;
    GiveOut(tid, wait, now - wait.since);
    wait.since = now;
    wait.look_gap_ns = 0;
  }
  std::erase_if(short_waits_, [&](const auto& entry) {
    const ShortWaits& waits = entry.second;
    const bool is_due = is_last || !waits.seen.empty() || now - waits.unseen_since > kLongestWithoutStackNs;
    if (is_due) GiveOut(entry.first, waits);
    return is_due;
  });
}

}  // namespace ludus::trace
