#include "ludus/profiling/session.hpp"

#include <cstdio>

#include <fmt/format.h>

#include "converters/probe_export/boundary.hpp"
#include "converters/probe_export/own_stream.hpp"
#include "converters/sgpt/sgpt.hpp"
#include "libtrace/base/error.hpp"
#include "libtrace/base/units.hpp"
#include "ludus/probe.h"

// The program's own stream, written by the one .sgpt writer just as `ludus-prof record` would write it.

namespace ludus::profiling {
inline namespace v1 {

class GpuProfileSession::Recording final : public trace::OwnStream {
 public:
  explicit Recording(GpuProfileOptions options) : options_(std::move(options)) {
    trace_.EnsureRun(0).note = options_.Note;
  }

  [[nodiscard]] std::uint64_t size() const { return size_; }
  std::vector<std::uint8_t> TakeBytes() { return Stop() && !taken_.exchange(true) ? std::move(bytes_) : Bytes(); }

 private:
  using Bytes = std::vector<std::uint8_t>;

  // It comes after the writer, and so sees what each batch came to.
  class BudgetWatch final : public trace::Sink {
   public:
    explicit BudgetWatch(Recording& recording) : recording_(recording) {}
    void Write(const trace::Batch& /*batch*/) override { recording_.CheckBudget(); }
    void Finish() override { recording_.CheckBudget(); }

   private:
    Recording& recording_;
  };

  void Consume() override {
    trace::Output output(bytes_);
    BudgetWatch watch(*this);
    Pump(*this, trace_, {trace::sgpt::OpenWriter(output, trace_, {.resources = {}, .live = true}).get(), &watch});
  }

  void CheckBudget() {
    size_ = bytes_.size();
    if (options_.ByteBudget == 0 || bytes_.size() < options_.ByteBudget || std::exchange(warned_, true)) return;
    const auto size = static_cast<double>(bytes_.size());
    const std::uint64_t frames = CatchUp().frames;
    const std::string message =
        fmt::format("the capture has reached {}, past its byte budget of {}: {} at level {}{}; recording goes on",
                    trace::FormatSize(size), trace::FormatSize(static_cast<double>(options_.ByteBudget)),
                    trace::Plural(frames, "frame"), GpuProfileLevelName(options_.Level),
                    frames > 0 ? ", " + trace::FormatSize(size / static_cast<double>(frames)) + " a frame" : "");
    if (options_.Warn) return options_.Warn(message);
    std::fprintf(stderr, "ludus-probe: %s\n", message.c_str());
  }

  GpuProfileOptions options_;
  Bytes bytes_;
  std::atomic<std::uint64_t> size_{0};
  std::atomic<bool> taken_{false};
  bool warned_ = false;
};

bool GpuProfileSession::Start() noexcept {
  return trace::Guarded([&] {
    if (options_.Level > GpuProfileLevel::kVerbose) throw trace::Error("the session's level is not one of the five");
    const std::string owner = fmt::format("pid {}", getpid());
    std::shared_ptr<Recording> started = Recording::Start<Recording>(
        {.level = options_.Level, .frame_limit = options_.FrameLimit, .label = "session", .owner = owner}, options_);
    if (started) recording_ = started;
    return started != nullptr;
  });
}

std::vector<std::uint8_t> GpuProfileSession::Stop() noexcept {
  return trace::Guarded([&] { return recording_ ? recording_->TakeBytes() : std::vector<std::uint8_t>(); });
}

bool GpuProfileSession::Wait(std::chrono::nanoseconds most) const noexcept {
  return !recording_ || recording_->Wait(most);
}
std::uint64_t GpuProfileSession::FrameCount() const noexcept { return recording_ ? recording_->CatchUp().frames : 0; }
std::uint64_t GpuProfileSession::TopologyCount() const noexcept {
  return recording_ ? recording_->CatchUp().graphs : 0;
}
std::uint64_t GpuProfileSession::ByteCount() const noexcept { return recording_ ? recording_->size() : 0; }

}  // namespace v1
}  // namespace ludus::profiling

struct ludus_session : ludus::profiling::GpuProfileSession {
  using GpuProfileSession::GpuProfileSession;
};

const char* ludus_gpu_level_name(int level) {
  return GpuProfileLevelName(static_cast<ludus::profiling::GpuProfileLevel>(level));
}

ludus_session* ludus_session_start(const ludus_session_options* options) {
  std::unique_ptr<ludus_session> session = ludus::trace::Guarded([&] {
    if (options == nullptr) return std::make_unique<ludus_session>();
    ludus::profiling::GpuProfileOptions chosen{
        static_cast<ludus::profiling::GpuProfileLevel>(options->level), options->frame_limit,
        std::string(ludus::trace::TextFromC(options->note)), options->byte_budget};
    if (options->warn != nullptr)
      chosen.Warn = [warn = options->warn, context = options->context](const std::string& text) {
        warn(text.c_str(), context);
      };
    return std::make_unique<ludus_session>(std::move(chosen));
  });
  return session && session->Start() ? session.release() : nullptr;
}

uint64_t ludus_session_frame_count(ludus_session* session) { return session != nullptr ? session->FrameCount() : 0; }
uint64_t ludus_session_topology_count(ludus_session* session) {
  return session != nullptr ? session->TopologyCount() : 0;
}
uint64_t ludus_session_byte_count(ludus_session* session) { return session != nullptr ? session->ByteCount() : 0; }

int ludus_session_wait(ludus_session* session, uint64_t most_ns) {
  return session == nullptr || session->Wait(std::chrono::nanoseconds(std::min<uint64_t>(most_ns, INT64_MAX)));
}

uint8_t* ludus_session_stop(ludus_session* session, size_t* size) {
  const std::unique_ptr<ludus_session> owned(session);
  const std::vector<std::uint8_t> bytes = owned ? owned->Stop() : std::vector<std::uint8_t>();
  char* const copy = bytes.empty() ? nullptr : ludus::trace::CopyForC(bytes.data(), bytes.size());
  *size = copy != nullptr ? bytes.size() : 0;
  return reinterpret_cast<uint8_t*>(copy);
}
