#include "converters/typhon/live.hpp"

#include <algorithm>
#include <utility>

#include "libtrace/base/error.hpp"
#include "libtrace/transform/alignment.hpp"

namespace ludus::trace::typhon {
namespace {

constexpr std::int64_t kFlushEveryNs = 200'000'000;
constexpr std::int64_t kPatienceNs = 10 * kNsPerSecond;
constexpr int kWaitMs = 20;

}  // namespace

LiveSource::LiveSource(Trace& trace, LiveOptions options)
    : trace_(trace),
      options_(std::move(options)),
      connection_(options_.engine, kPatienceNs, options_.interrupted),
      stream_(trace, true) {
  try {
    AwaitInit();
  } catch (const Error& error) {
    throw Error(options_.engine.ToString() + ": " + error.what());
  }
}

bool LiveSource::MustStop() const {
  return options_.interrupted() || ElapsedNs() >= options_.duration_ns.value_or(INT64_MAX);
}

void LiveSource::AwaitInit() {
  for (std::string_view frame;; frame = TakeFrame()) {
    const bool foreign = received_.size() >= StreamFrame::kHeadBytes + kMagic.size()
                             ? !StreamFrame::StartsStream(received_)
                             : !received_.empty() && received_[0] != StreamFrame::kInit;
    if (foreign || ending_ != Ending::kNone) throw Error("what answers is not a Typhon engine; check the port");
    if (!frame.empty()) {
      Batch none;
      stream_.Add(frame, none);
      init_ = frame.substr(StreamFrame::kHeadBytes);
      return;
    }
    if (options_.interrupted() || ElapsedNs() > kPatienceNs)
      throw Error("no Typhon engine has introduced itself; check the port");
    if (!connection_.Receive(received_, kWaitMs)) {
      throw Error(received_.empty() ? "closed the connection at once; the engine serves one client at a time"
                                    : "closed the connection inside its first frame, so nothing was recorded");
    }
  }
}

void LiveSource::CopyTo(Output& output) {
  copy_ = &output;
  copy_->Write(init_);
}

// Empty until a whole one has come.
std::string_view LiveSource::TakeFrame() {
  const std::string_view rest = std::string_view(received_).substr(taken_);
  if (rest.size() < StreamFrame::kHeadBytes) return {};
  const std::optional<std::size_t> size = StreamFrame::SizeOf(rest);
  if (!size) {
    stream_.Abandon();
    ending_ = Ending::kLost;
  }
  if (!size || rest.size() < *size) return {};
  taken_ += *size;
  return rest.substr(0, *size);
}

bool LiveSource::Next(Batch& batch) {
  batch.Clear();
  batch.ordered = false;
  if (ending_ != Ending::kNone) return false;
  const std::int64_t flush_at = ElapsedNs() + kFlushEveryNs;
  while (ending_ == Ending::kNone && !batch.Full()) {
    if (const std::string_view frame = TakeFrame(); !frame.empty()) {
      Apply(frame, batch);
    } else if (ending_ != Ending::kNone || ElapsedNs() >= flush_at) {
      break;
    } else if (MustStop()) {
      ending_ = Ending::kStopped;
    } else if (!connection_.Receive(received_.erase(0, std::exchange(taken_, 0)), kWaitMs)) {
      ending_ = Ending::kLost;
    }
  }
  if (ending_ != Ending::kNone) Finish(batch);
  if (copy_ != nullptr) copy_->Flush();
  return true;
}

void LiveSource::Apply(std::string_view frame, Batch& batch) {
  const std::string_view payload = frame.substr(StreamFrame::kHeadBytes);
  stream_.Add(frame, batch);
  if (stream_.shut_down()) ending_ = Ending::kShutdown;
  if (frame[0] == StreamFrame::kFiles) files_ = payload;
  if (frame[0] == StreamFrame::kSites) sites_ = payload;
  if (frame[0] == StreamFrame::kBlock && copy_ != nullptr) copy_->Write(payload);
  // The first block lists the engine's threads, and is stamped as it is sent.
  Run& run = trace_.runs.back();
  if (const std::optional<std::int64_t> sent = stream_.EarliestTime(); sent && !run.clock_to_unix_ns) {
    const std::chrono::nanoseconds now = std::chrono::system_clock::now().time_since_epoch();
    EstimateWallClock(run, Int128{now.count()} - *sent);
  }
}

void LiveSource::Finish(Batch& batch) {
  stream_.Finish(batch);
  trace_.runs.back().wall_ns = ElapsedNs();
  const bool lost = ending_ == Ending::kLost;
  if (lost) NoteLostConnection(trace_, stream_.offset());
  if (copy_ == nullptr) return;
  std::string offsets;
  for (const auto& [tag, content] : {std::pair(kFilesTag, &files_), std::pair(kSitesTag, &sites_)}) {
    AppendFixed(offsets, copy_->size());
    copy_->Write(std::string(tag) + (content->empty() ? std::string(sizeof(std::uint32_t), '\0') : *content));
  }
  if (lost) copy_->Write(kLostTag);
  copy_->Patch(Header::kSectionOffsetsAt, offsets);
}

}  // namespace ludus::trace::typhon
