#include "libtrace/record/probes/decoding/fiber_decoder.hpp"

#include "libtrace/model/tasks.hpp"

namespace ludus::trace {
namespace {

// A program may make a fiber for every job. Later ones have a track only while they run or have a span open.
constexpr std::size_t kMostOwnTracks = 4096;

}  // namespace

FiberDecoder::Turn FiberDecoder::NewTurn(const RecordText& entering, std::int64_t time, int host_tid) {
  const std::array<std::uint64_t, 2> identity{entering.value, std::hash<std::string_view>{}(entering.text)};
  const std::string_view bytes(reinterpret_cast<const char*>(identity.data()), sizeof identity);
  return {std::hash<std::string_view>{}(bytes), ++turns_, time, host_tid};
}

FiberDecoder::Fiber* FiberDecoder::Add(const Turn& turn, std::string_view name) {
  Fiber fiber{.stack = {.of_fiber = true}, .shares_track = own_tracks_ == kMostOwnTracks};
  if (!fiber.shares_track) {
    ++own_tracks_;
    fiber.stack.track = process_.MakeUpThread(name.empty() ? "fiber" : name);
  } else if (!spare_tracks_.empty() && spare_tracks_.front().time <= turn.began) {
    fiber.stack = std::move(spare_tracks_.front());
    spare_tracks_.pop_front();
  } else {
    fiber.stack.track = process_.MakeUpThread("later fibers");
  }
  return fiber.stack.track != TrackId::kNone ? &(fibers_[turn.fiber] = std::move(fiber)) : nullptr;
}

// Only the table of waits needs to know which thread ran it.
void FiberDecoder::EndTurn(Fiber& fiber, Batch& batch) {
  const std::optional<Turn> turn = std::exchange(fiber.turn, std::nullopt);
  ProbeRun& run = process_.run;
  if (!turn || !run.follows_waits) return;
  const TrackKey states{.kind = TrackKind::kAsync,
                        .parent = process_.Track(),
                        .group = run.trace.strings.Intern(kThreadStatesCategory),
                        .run = run.index};
  const std::string name = std::string(kFiberHostPrefix) + std::to_string(turn->host_tid);
  batch.Add({.time = turn->began,
             .value = fiber.stack.time - turn->began,
             .id = std::stoull(std::string(run.trace.strings[run.trace.Key(fiber.stack.track).label])),
             .track = run.trace.InternTrack(states),
             .thread = fiber.stack.track,
             .name = run.trace.strings.Intern(name),
             .category = states.group,
             .kind = Kind::kSpan});
}

void FiberDecoder::Enter(Fiber& fiber, const Turn& turn, std::span<const probe::Word> details, Batch& batch) {
  const std::span<const probe::Word> readings = details.subspan(1);
  if (fiber.turn) {
    // The thread that had it has not said that it left, so what it counted meanwhile is not known.
    std::vector<probe::Word> unread(readings.size(), probe::kUnread);
    if (!unread.empty()) unread[0] = 0;
    EndTurn(fiber, batch);
    spans_.Suspend(fiber.stack, unread, batch);
  }
  if (std::exchange(fiber.halves_dropped, details[0]) != details[0]) spans_.Abandon(fiber.stack, batch);
  fiber.stack.time = std::max(fiber.stack.time, turn.began);
  spans_.Resume(fiber.stack, readings, batch);
  fiber.turn = turn;
  fiber.turn->began = fiber.stack.time;
}

void FiberDecoder::Decode(const Turn& turn, probe::Head head, std::int64_t time, std::span<const probe::Word> payload,
                          Batch& batch) {
  const auto found = fibers_.find(turn.fiber);
  Fiber* fiber = found != fibers_.end() ? &found->second : nullptr;
  if (const auto entering = head.type == probe::RecordType::kFiberEnter ? RecordText::From(payload) : std::nullopt) {
    if (fiber == nullptr) fiber = Add(turn, entering->text);
    if (fiber != nullptr) Enter(*fiber, turn, entering->rest, batch);
    return;
  }
  const bool leaves = head.type == probe::RecordType::kFiberLeave;
  if (fiber == nullptr || !fiber->turn || fiber->turn->number != turn.number) {
    unplaced_ += leaves ? 0 : 1;
    return;
  }
  fiber->stack.time = std::max(fiber->stack.time, time);
  if (!leaves) {
    damaged_ += spans_.Decode(fiber->stack, head, payload, batch) ? 0 : 1;
    return;
  }
  EndTurn(*fiber, batch);
  spans_.Suspend(fiber->stack, payload, batch);
  if (!fiber->shares_track || !fiber->stack.open.empty()) return;
  spare_tracks_.push_back(std::move(fiber->stack));
  fibers_.erase(found);
}

void FiberDecoder::Settle(std::int64_t whole_until, Batch& batch) {
  held_.Release(whole_until, [&](const Turn& turn, probe::Head head, std::int64_t time,
                                 std::span<const probe::Word> payload) { Decode(turn, head, time, payload, batch); });
}

void FiberDecoder::AbandonOpenSpans(std::int64_t time, Batch& batch) {
  Settle(INT64_MAX, batch);
  for (auto& [identity, fiber] : fibers_) {
    fiber.stack.time = std::max(fiber.stack.time, time);
    EndTurn(fiber, batch);
    spans_.Abandon(fiber.stack, batch);
  }
}

}  // namespace ludus::trace
