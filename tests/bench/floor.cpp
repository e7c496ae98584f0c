#include <fcntl.h>
#include <simdjson.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <memory>
#include <string>
#include <thread>
#include <vector>

#include "libtrace/base/dense_index.hpp"
#include "libtrace/model/string_table.hpp"

// bench_floor TRACE    prints name,count,total_ns,self_ns for the spans of a Chrome JSON trace, using two threads
//
// This is the least that simdjson must do for a summary, and the yardstick of the benchmark. It is no general reader:
// it sorts nothing, checks nothing that it skips, and ignores async spans. Self time is right only if each X event is a
// leaf or comes after its children.

namespace {

using namespace ludus::trace;
namespace ondemand = simdjson::ondemand;

constexpr std::size_t kThreads = 2;
constexpr std::size_t kBlockBytes = 256U << 10U;
constexpr std::size_t kPageBytes = 4096;

struct Entry {
  std::string_view name;
  std::int64_t time = 0;
  std::int64_t duration = 0;
  std::int64_t thread = 0;
  char phase = 0;
};

class Totals {
 public:
  void Add(const Entry& entry) {
    if (current_ == nullptr || entry.thread != current_thread_) current_ = &threads_[current_thread_ = entry.thread];
    std::vector<Span>& open = current_->open;
    if (entry.phase == 'B') {
      open.push_back({entry.time, 0, Index(names_.Intern(entry.name))});
    } else if (entry.phase == 'X') {
      Close({entry.time, open.empty() ? AdoptChildren(entry) : 0, Index(names_.Intern(entry.name))}, entry.duration);
    } else if (!open.empty()) {
      const Span span = open.back();
      open.pop_back();
      Close(span, entry.time - span.start);
    }
  }

  void Print() const {
    for (std::uint32_t name = 0; name < rows_.size(); ++name) {
      const Row& row = rows_[name];
      if (row.count == 0) continue;
      std::printf("%s,%lld,%lld,%lld\n", std::string(names_[StringId{name}]).c_str(), row.count, row.total, row.self);
    }
  }

 private:
  struct Row {
    long long count = 0, total = 0, self = 0;
  };
  struct Span {
    std::int64_t start;
    std::int64_t in_children;
    std::uint32_t name;
  };
  struct Orphan {
    std::int64_t start;
    std::int64_t duration;
  };
  struct Thread {
    std::vector<Span> open;
    std::vector<Orphan> orphans;  // Whole spans whose parent may yet come.
  };

  std::int64_t AdoptChildren(const Entry& parent) {
    std::vector<Orphan>& orphans = current_->orphans;
    std::int64_t sum = 0;
    for (; !orphans.empty() && orphans.back().start >= parent.time; orphans.pop_back()) sum += orphans.back().duration;
    orphans.push_back({parent.time, parent.duration});
    return sum;
  }

  void Close(const Span& span, std::int64_t duration) {
    Row& row = GrowTo(rows_, span.name);
    ++row.count;
    row.total += duration;
    row.self += duration - span.in_children;
    if (!current_->open.empty()) current_->open.back().in_children += duration;
  }

  StringTable names_;
  std::vector<Row> rows_;
  DenseMap<std::int64_t, Thread> threads_;
  Thread* current_ = nullptr;
  std::int64_t current_thread_ = 0;
};

std::int64_t Nanoseconds(ondemand::value microseconds) {
  return __builtin_llrint(microseconds.get_double().value() * 1000);
}

void ParseEntries(ondemand::document document, std::vector<Entry>& entries) {
  for (ondemand::object object : document.get_array()) {
    Entry& entry = entries.emplace_back();
    for (ondemand::field field : object) {
      const std::string_view key(field.key().raw(), 5);
      if (key.starts_with("ts\"")) {
        entry.time = Nanoseconds(field.value());
      } else if (key.starts_with("ph\"")) {
        entry.phase = field.value().raw_json_token()[1];
      } else if (key.starts_with("tid\"")) {
        entry.thread = field.value().get_int64();
      } else if (key.starts_with("dur\"")) {
        entry.duration = Nanoseconds(field.value());
      } else if (key == "name\"") {
        entry.name = field.value().get_string();
      }
    }
    if (entry.phase != 'B' && entry.phase != 'E' && entry.phase != 'X') entries.pop_back();
  }
}

// Reads the entries that start in one block of the file. It finds them by the text that stands between two entries.
class BlockReader {
 public:
  explicit BlockReader(int file) : file_(file) {
    const std::string_view head = Read(0, kBlockBytes);
    const std::string_view first = head.substr(head.find('[') + 1);
    between_ =
        head.find(",\n{") != std::string_view::npos ? ",\n{" : "," + std::string(first.substr(0, first.find(':')));
  }

  // False past the end of the file. The entries last until the next call.
  bool Parse(std::size_t block, std::vector<Entry>& entries) {
    entries.clear();
    std::string_view text;
    std::size_t end = std::string_view::npos;
    for (std::size_t size = kBlockBytes + kPageBytes; end == std::string_view::npos; size *= 2) {
      text = Read(block * kBlockBytes, size);
      if (text.empty()) return false;
      end = text.find(between_, kBlockBytes);
      if (end == std::string_view::npos && text.size() < size) end = text.rfind(']');
      if (end == std::string_view::npos && text.size() < size) return false;
    }
    const std::size_t start = block == 0 ? text.find('[') : text.find(between_);
    if (start >= end) return true;
    buffer_.get()[start] = '[';
    buffer_.get()[end] = ']';
    ParseEntries(parser_.iterate(buffer_.get() + start, end + 1 - start, capacity_ - start), entries);
    return true;
  }

 private:
  // The kernel copies faster to the start of a page.
  std::string_view Read(std::size_t offset, std::size_t size) {
    if (size + kPageBytes > capacity_) {
      capacity_ = size + kPageBytes;
      buffer_.reset(static_cast<char*>(std::aligned_alloc(kPageBytes, capacity_)));
    }
    const ssize_t got = pread(file_, buffer_.get(), size, static_cast<off_t>(offset));
    return {buffer_.get(), static_cast<std::size_t>(std::max<ssize_t>(got, 0))};
  }

  int file_;
  std::string between_;
  std::unique_ptr<char, decltype(&std::free)> buffer_{nullptr, std::free};
  std::size_t capacity_ = 0;
  ondemand::parser parser_;
};

}  // namespace

int main(int argc, char** argv) {
  const int file = argc == 2 ? open(argv[1], O_RDONLY) : -1;
  if (file < 0) {
    std::fputs("usage: bench_floor TRACE\n", stderr);
    return 2;
  }
  Totals totals;
  std::atomic<unsigned> blocks_added = 0;
  const auto work = [&](unsigned block) {
    BlockReader reader(file);
    for (std::vector<Entry> entries; reader.Parse(block, entries); block += kThreads) {
      for (unsigned seen = 0; (seen = blocks_added) != block;) blocks_added.wait(seen);
      for (const Entry& entry : entries) totals.Add(entry);
      ++blocks_added;
      blocks_added.notify_all();
    }
  };
  std::thread second(work, 1);
  work(0);
  second.join();
  totals.Print();
}
