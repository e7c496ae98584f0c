#pragma once

#include <bit>

#include "libtrace/target/probe/process.hpp"
#include "libtrace/target/probe/span_meter.hpp"

// How a thread writes records.
//
// A span is never left unbalanced. Room for its end is set aside when it begins, and a thread gives up a chunk only
// once it has the next; if a begin is dropped, so is every span inside it, and its end.

namespace ludus::probe {

inline constexpr std::ptrdiff_t kEndWords = kHeadWords;  // Without its readings.

// A block begun by name, which may be finished out of turn.
struct OpenBlock {
  std::uint32_t id;
  std::uint32_t capture;
  bool recorded;
  std::uint32_t coroutine;  // The script's coroutine that began it, or zero.
  std::uint64_t began_ns;
};

// The fiber that a thread runs. It is noted even while nothing records, since a capture may begin at any time.
struct RunningFiber {
  Word key = 0;
  bool entered = false;    // A kFiberEnter is written and its kFiberLeave is not. That counts as one level of depth.
  bool lost_span = false;  // A begin or an end has been dropped since that kFiberEnter.
  std::uint8_t name_size = 0;
  std::array<char, 64> name{};
};

struct alignas(64) Thread {
  // Set around each write. It keeps a signal handler out, and tells EndCapture whom to wait for.
  std::atomic<bool> writing{false};
  bool use_tsc = false;
  std::uint8_t readings = 0;  // The meter's words.
  std::uint32_t capture = 0;  // The one that the members down to `buffer` belong to.
  Word* cursor = nullptr;
  std::ptrdiff_t room = 0;  // Less what is set aside for ends.
  Word committed = 0;
  Chunk* chunk = nullptr;
  std::uint32_t depth = 0;
  std::uint32_t dropped_depth = 0;
  std::uint32_t caller = 0;
  std::uint32_t in_fiber = 0;
  std::uint32_t failed_claims = 0;
  Word frees_seen = 0;
  Buffer buffer;
  Drop claim_failure{};    // Why it last found no chunk.
  Drop drop_cause{};       // Why it last found no room.
  Drop span_drop_cause{};  // That of the outermost dropped span, and so of those inside it.

  std::atomic<bool> taken{false};
  std::uint32_t bucket = 0;
  std::uint32_t tenancy = 0;
  std::int32_t tid = 0;
  std::uint32_t name = 0;
  std::uint32_t block_count = 0;  // May pass what `blocks` holds.
  std::array<OpenBlock, 128> blocks{};
  SpanMeter meter;
  RunningFiber fiber;

  [[nodiscard]] std::ptrdiff_t EndWords() const { return kEndWords + readings; }
};

[[gnu::tls_model("initial-exec")]] extern __thread Thread* this_thread;

// Null if too many threads are registered.
Thread* RegisterThread();
inline Thread* CurrentThread() { return this_thread != nullptr ? this_thread : RegisterThread(); }

bool JoinCapture(Thread& thread);
// If it cannot, the thread's `drop_cause` says why.
bool MakeRoom(Thread& thread, std::ptrdiff_t words);
// The thread may be null, and then that is the cause.
void CountDropped(const Thread* thread, Drop cause, Word events = 1);

void PrepareThreads();
void ForgetOtherThreads();
void WaitForWriters();
std::uint32_t RegisteredThreads();

// The calling thread's turn to write. False if nothing records, or if it cannot write now, which counts as a drop.
class Writer {
 public:
  [[gnu::always_inline]] Writer() : thread_(this_thread) {
    if (thread_ == nullptr || thread_->writing.load(std::memory_order_relaxed)) [[unlikely]] {
      if ((thread_ = FirstOrInterrupted()) == nullptr) return;
    }
    thread_->writing.store(true, std::memory_order_relaxed);
    std::atomic_signal_fence(std::memory_order_seq_cst);  // WaitForWriters supplies the processor's fence.
    const std::uint32_t capture = profiling::detail::capture_number->load(std::memory_order_relaxed);
    active_ = capture % 2 == 1 && (capture == thread_->capture || JoinCapture(*thread_));
  }
  Writer(const Writer&) = delete;
  Writer& operator=(const Writer&) = delete;
  [[gnu::always_inline]] ~Writer() {
    if (thread_ != nullptr) thread_->writing.store(false, std::memory_order_release);
  }

  explicit operator bool() const { return active_; }
  Thread* operator->() const { return thread_; }
  [[nodiscard]] Thread& thread() const { return *thread_; }

  [[nodiscard]] bool HasRoom(std::size_t words) const {
    const auto wanted = static_cast<std::ptrdiff_t>(std::min(words, kChunkWords + 1));
    return thread_->room >= wanted || MakeRoom(*thread_, wanted);
  }

  // Stamps a record, for which there must be room, and gives the place for its payload.
  [[gnu::always_inline]] Word* Start(RecordType type, std::uint32_t id, std::size_t payload_words) const {
    const Word ticks = ReadTicks(thread_->use_tsc);
    Word* const record = thread_->cursor;
    record[0] = std::bit_cast<Word>(Head{type, static_cast<std::uint16_t>(kHeadWords + payload_words), id});
    record[1] = ticks;
    return record + kHeadWords;
  }

  // Null if there is no room; the record's events are then counted as dropped.
  [[nodiscard]] Word* TryStart(RecordType type, std::uint32_t id, std::size_t payload_words, Word events = 1) const {
    if (HasRoom(kHeadWords + payload_words)) return Start(type, id, payload_words);
    CountDropped(thread_, thread_->drop_cause, events);
    return nullptr;
  }

  [[gnu::always_inline]] void Commit(std::size_t payload_words) const {
    const std::size_t words = kHeadWords + payload_words;
    thread_->cursor += words;
    thread_->room -= static_cast<std::ptrdiff_t>(words);
    thread_->chunk->committed.store(thread_->committed += words, std::memory_order_release);
  }

 private:
  static Thread* FirstOrInterrupted();

  Thread* thread_;
  bool active_ = false;
};

}  // namespace ludus::probe
