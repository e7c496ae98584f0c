#include "converters/probe_export/own_stream.hpp"

#include <csignal>

#include "converters/probe_export/own_origin.hpp"
#include "libtrace/base/error.hpp"
#include "libtrace/io/clock.hpp"
#include "libtrace/io/spills_in_memory.hpp"

namespace ludus::trace {
namespace {

constexpr std::chrono::milliseconds kReadEvery{5};
// A batch for each read would make a .sgpt of tiny records, each with its own copy of the names.
constexpr std::int64_t kLongestBatchNs = 250'000'000;

// A thread inherits the mask, and the program's handlers must not run on a thread that it does not know.
class SignalsBlocked {
 public:
  SignalsBlocked() {
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before_);
  }
  SignalsBlocked(const SignalsBlocked&) = delete;
  SignalsBlocked& operator=(const SignalsBlocked&) = delete;
  ~SignalsBlocked() { pthread_sigmask(SIG_SETMASK, &before_, nullptr); }

 private:
  sigset_t before_{};
};

}  // namespace

// A forked child has no such thread, and its copy of the rest may be in the middle of a change. So it leaves all alone.
void OwnStream::Destroy(OwnStream* stream) {
  if (stream->IsForked()) return;
  if (stream->thread_.joinable()) {
    stream->probe_.halt_own_capture(stream->capture_.number);
    stream->thread_.join();
  }
  stream->ReleaseProbe();
  delete stream;
}

bool OwnStream::Open(const probe::OwnCaptureRequest& request) {
  const probe::StartOutcome outcome = probe_.start_stream(request);
  if (outcome == probe::StartOutcome::kHeld) return false;
  if (outcome == probe::StartOutcome::kNoMemory) throw Error("there is no memory for a capture; raise ulimit -v");
  holds_probe_ = true;
  capture_ = probe_.view_own_capture();
  Describe(request.label);
  run_.emplace(ProbeRun{trace_, 0, TickClock(capture_.began), true, capture_.use_tsc});
  reader_.emplace(*run_, OwnOrigin(capture_, "events that came faster than the program's own capture could be read"));
  const SignalsBlocked blocked;
  thread_ = std::thread(&OwnStream::Serve, this);
  return true;
}

void OwnStream::Describe(std::string_view label) {
  Run& run = trace_.EnsureRun(0);
  run.command = {program_invocation_name};
  run.label = label;
  run.clock = MonotonicClockName();
  run.base_ns = capture_.began.ns;
  run.clock_to_unix_ns = ClockNs(CLOCK_REALTIME) - ClockNs();
  run.started_unix_ns = run.base_ns + *run.clock_to_unix_ns;
}

void OwnStream::Serve() {
  reader_id_ = std::this_thread::get_id();
  pthread_setname_np(pthread_self(), "ludus-capture");
  std::exception_ptr failure;
  try {
    const SpillsInMemory no_temporary_files;
    Consume();
  } catch (...) {
    failure = std::current_exception();
  }
  ReleaseProbe();
  const std::lock_guard lock(mutex_);
  failure_ = failure;
  ended_ = true;
  reader_id_ = std::thread::id();  // A later thread may be given the same id.
  changed_.notify_all();
}

void OwnStream::ReleaseProbe() {
  reader_.reset();
  if (std::exchange(holds_probe_, false)) probe_.end_stream();
}

bool OwnStream::Read(Batch& batch) {
  const std::size_t first = batch.events.size();
  // Stop, or the frame limit, has ended the capture. Once its writers are out, what is committed is all there is.
  const bool stopped = capture_.region.header().capture != capture_.number;
  if (stopped) probe_.halt_own_capture(capture_.number);
  const bool more = reader_->Drain(batch);
  if (stopped && !more) {
    reader_->Finish(0, batch);
    run_->run().wall_ns = ClockNs() - run_->run().base_ns;
    run_->DescribeShortfalls();
    run_->manifest.WriteTo(run_->run());
    ReleaseProbe();
  }
  for (std::size_t index = first; index < batch.events.size(); ++index) {
    Event& event = batch.events[index];
    event.position = position_++;
    frame_marks_ += event.kind == Kind::kFrameMark ? 1 : 0;
    gpu_frames_ += event.kind == Kind::kFrame ? 1 : 0;
  }
  return more;
}

bool OwnStream::Next(Batch& batch) {
  batch.Clear();
  if (!holds_probe_) return false;
  const std::int64_t due = ClockNs() + kLongestBatchNs;
  std::unique_lock lock(mutex_);
  for (;;) {
    const std::uint64_t asked = asked_;
    lock.unlock();
    const bool more = Read(batch);
    lock.lock();
    progress_ = {std::max<std::uint64_t>(frame_marks_, 1) - 1 + gpu_frames_, run_->run().graphs.size()};
    if (!more && std::exchange(answered_, asked) != asked) changed_.notify_all();
    if (more || !holds_probe_ || batch.Full() || ClockNs() >= due) return true;
    changed_.wait_for(lock, kReadEvery, [&] { return asked_ != answered_; });
  }
}

OwnStream::Progress OwnStream::CatchUp() {
  if (IsForked()) return {};
  std::unique_lock lock(mutex_);
  const std::uint64_t request = ++asked_;
  changed_.notify_all();
  if (CanWait()) changed_.wait(lock, [&] { return ended_ || answered_ >= request; });
  return progress_;
}

bool OwnStream::Wait(std::chrono::nanoseconds most) {
  constexpr std::chrono::nanoseconds kForever = std::chrono::hours(24 * 365 * 100);  // More would overflow the clock.
  if (!CanWait()) return IsForked();
  std::unique_lock lock(mutex_);
  return changed_.wait_for(lock, std::min(most, kForever), [&] { return ended_; });
}

bool OwnStream::Stop() {
  if (IsForked()) return false;
  probe_.halt_own_capture(capture_.number);
  if (!CanWait()) return false;
  CatchUp();
  Wait(std::chrono::nanoseconds::max());
  if (failure_) std::rethrow_exception(failure_);
  return true;
}

}  // namespace ludus::trace
