#pragma once

#include <chrono>
#include <condition_variable>
#include <exception>
#include <memory>
#include <mutex>
#include <optional>
#include <thread>

#include "libtrace/model/stream.hpp"
#include "libtrace/record/probes/decoding/probe_reader.hpp"
#include "libtrace/target/shared/probe_entry.hpp"

namespace ludus::trace {

// A program's capture of itself that a thread reads as it goes, just as a recorder would, so it may be of any length.
// What becomes of the events is up to a derived class.
class OwnStream : public Source {
 public:
  struct Progress {
    std::uint64_t frames = 0;  // Whole ones.
    std::uint64_t graphs = 0;
  };

  // Null if another recording holds the probe. Throws Error if the stream cannot start for another reason.
  template <class Derived, class... Arguments>
  static std::shared_ptr<Derived> Start(const probe::OwnCaptureRequest& request, const Arguments&... arguments) {
    const std::shared_ptr<Derived> stream(new Derived(arguments...), Destroy);
    return stream->Open(request) ? stream : nullptr;
  }

  // Stops recording, and waits for Consume. Throws what that threw. False, at once, where there can be no waiting: on
  // the stream's own thread, and in a forked child.
  bool Stop();
  // Whether Consume has ended, after at most this long.
  bool Wait(std::chrono::nanoseconds most);
  // With all that was committed before the call.
  Progress CatchUp();

  // For Consume. It waits for events, and gives them at least four times a second.
  bool Next(Batch& batch) final;

 protected:
  // Runs on the stream's thread, and reads this source to its end.
  virtual void Consume() = 0;

  Trace trace_;

 private:
  static void Destroy(OwnStream* stream);

  bool Open(const probe::OwnCaptureRequest& request);
  void Describe(std::string_view label);
  void Serve();
  // True if more is waiting.
  bool Read(Batch& batch);
  void ReleaseProbe();
  [[nodiscard]] bool IsForked() const { return getpid() != pid_; }
  [[nodiscard]] bool CanWait() const { return !IsForked() && std::this_thread::get_id() != reader_id_; }

  const probe::Entry& probe_ = probe::TheProbe();
  const pid_t pid_ = getpid();
  probe::OwnCaptureView capture_{};
  std::thread thread_;
  std::atomic<std::thread::id> reader_id_;

  // Only the stream's thread uses these, once it has started.
  std::optional<ProbeRun> run_;
  std::optional<ProbeReader> reader_;
  bool holds_probe_ = false;
  std::uint64_t position_ = 0;
  std::uint64_t frame_marks_ = 0;
  std::uint64_t gpu_frames_ = 0;

  std::mutex mutex_;
  std::condition_variable changed_;
  std::uint64_t asked_ = 0;  // Counts the requests to read now.
  std::uint64_t answered_ = 0;
  Progress progress_;
  bool ended_ = false;
  std::exception_ptr failure_;
};

}  // namespace ludus::trace
