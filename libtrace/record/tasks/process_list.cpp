#include "libtrace/record/tasks/process_list.hpp"

#include <algorithm>

#include "libtrace/record/process/proc.hpp"

namespace ludus::trace {
namespace {

// A process is looked at this many times in each doubling of its age, within these bounds.
constexpr std::int64_t kLooksInAge = 32;
constexpr std::int64_t kShortestLookGapNs = 1'000'000;
constexpr std::int64_t kLongestLookGapNs = 100'000'000;
// With the kernel's news, a search only finds what those have missed.
constexpr std::int64_t kSearchGapNs = 10'000'000;
constexpr std::int64_t kSearchGapWithNewsNs = 250'000'000;
// Looking and searching each take about one part in so many of a core at most.
constexpr std::int64_t kTimeForOneLook = 20;
constexpr std::int64_t kUsualLookNs = 25'000;

}  // namespace

ProcessList::ProcessList(const Subject& subject, TaskFindings& findings, bool running, bool has_news)
    : subject_(subject), findings_(findings), has_news_(has_news) {
  const std::int64_t begin = subject.run.base_ns;
  const std::string& program = subject.run.command[0];
  constexpr std::size_t kLongestName = 15;
  WatchedProcess root(subject.pid, {subject.run.command, begin}, program.substr(program.rfind('/') + 1, kLongestName));
  if (!running) root.AwaitGivenCommand();
  entries_.emplace(subject.pid, Entry{std::move(root), begin + kSearchGapNs});
  next_search_ = begin + (has_news ? kSearchGapWithNewsNs : kShortestLookGapNs);
  if (!running) return;
  Search(begin);
  for (auto& [pid, entry] : entries_) {
    Look(pid, entry);
    entry.process.LeaveOutPast();
  }
}

void ProcessList::Take(const TaskNews& news, std::int64_t ran_ns) {
  auto known = entries_.find(news.pid);
  if (news.kind == TaskNews::kStarted && news.tid == news.pid) {
    if (known != entries_.end() && known->second.was_announced) {
      known->second.has_gone = true;  // Its number has been given to a new process.
      GiveOut(std::exchange(known, entries_.end()));
    }
    if (known == entries_.end()) {
      const auto parent = entries_.find(news.parent_pid);
      WatchedProcess* const from = parent != entries_.end() ? &parent->second.process : nullptr;
      WatchedProcess process(news.pid, from != nullptr ? ProcessRecord{from->record().command} : ProcessRecord{},
                             from != nullptr ? from->name() : "");
      known = entries_.emplace(news.pid, Entry{std::move(process), news.time + kShortestLookGapNs}).first;
    }
    known->second.was_announced = true;
    known->second.process.record().begin = news.time;
    known->second.process.record().counts[ProcessCount::kParentPid] = news.parent_pid;
  }
  if (known == entries_.end()) return;
  Entry& entry = known->second;
  if (news.kind == TaskNews::kExec) entry.process.NoteExec(news.name, news.time);
  if (news.kind == TaskNews::kEnded) entry.process.NoteEnd(news, ran_ns);
  if (news.kind != TaskNews::kStarted && news.tid == news.pid) entry.next_look = 0;
  GiveName(news.pid, entry);
}

void ProcessList::GiveName(int pid, Entry& entry) {
  const std::string& name = entry.process.name();
  if (!name.empty() && std::exchange(entry.name_given, name) != name) findings_.Add(ThreadName{pid, pid, name});
}

void ProcessList::Search(std::int64_t begin) {
  for (const int pid : TreeOf(subject_.pid, subject_.orphans())) {
    // The first process is always listed, even once it has gone.
    if (pid != subject_.pid && !entries_.contains(pid)) entries_.emplace(pid, Entry{{pid, {{}, begin}, ""}});
  }
}

void ProcessList::Look(int pid, Entry& entry) {
  entry.has_gone = entry.has_gone || !entry.process.Look();
  GiveName(pid, entry);
  const std::int64_t now = ClockNs();
  const auto count = static_cast<std::int64_t>(entries_.size());
  // A lone first process is known exactly when it is reaped.
  const std::int64_t least_ns =
      count == 1 ? kSearchGapNs : std::max(kShortestLookGapNs, count * kUsualLookNs * kTimeForOneLook);
  const std::int64_t gap_ns = entry.process.is_zombie()    ? kLongestLookGapNs
                              : entry.process.IsChanging() ? 0
                                                           : (now - entry.process.record().begin) / kLooksInAge;
  entry.next_look = now + std::max(std::min(gap_ns, kLongestLookGapNs), least_ns);
  if (!has_news_) entry.next_look = std::min(entry.next_look, now + std::max(kSearchGapNs, least_ns));
}

void ProcessList::LookAt(int pid) {
  if (const auto known = entries_.find(pid); known != entries_.end()) Look(pid, known->second);
}

ProcessList::Entries::iterator ProcessList::GiveOut(Entries::iterator entry) {
  ProcessRecord record = entry->second.process.Result(entry->second.has_gone);
  if (!record.command.empty() &&
      (findings_.processes.size() < TaskFindings::kMostOthers || entry->first == subject_.pid))
    findings_.processes.push_back(std::move(record));
  return entries_.erase(entry);
}

std::int64_t ProcessList::Tend() {
  const std::int64_t now = ClockNs();
  if (now >= next_search_) {
    Search(now);
    next_search_ = now + std::max(has_news_ ? kSearchGapWithNewsNs : kSearchGapNs, kTimeForOneLook * (ClockNs() - now));
  }
  std::int64_t due = next_search_;
  for (auto next = entries_.begin(); next != entries_.end();) {
    Entry& entry = next->second;
    // One that was found gone stays until the next turn, by when the news of its end have been taken.
    if (entry.has_gone && next->first != subject_.pid) {
      next = GiveOut(next);
      continue;
    }
    if (!entry.has_gone && now >= entry.next_look) Look(next->first, entry);
    if (!entry.has_gone) due = std::min(due, entry.next_look);
    ++next;
  }
  return due;
}

void ProcessList::Finish() {
  for (auto next = entries_.begin(); next != entries_.end(); next = GiveOut(next)) Look(next->first, next->second);
}

std::vector<int> ProcessList::Pids() const {
  std::vector<int> pids;
  for (const auto& [pid, entry] : entries_) {
    if (!entry.has_gone && !entry.process.is_zombie()) pids.push_back(pid);
  }
  return pids;
}

}  // namespace ludus::trace
