#include "tests/support/typhon.hpp"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include <algorithm>
#include <random>
#include <stdexcept>

namespace ludus::test::typhon {
namespace {

std::string Zeros(std::size_t count) { return std::string(count, '\0'); }

std::string Tables(U16 version) {
  const std::string one = Bytes(U16{1});
  const std::string names = one + Str8("a");
  std::string tables = one + one + Str8("Physics") + Zeros(4) + Bytes(U8{1}, U16{9}, U8{0}) + Str8("Update") + Zeros(1);
  for (int list = 0; list < 12; ++list) tables += names;
  tables += Zeros(2);
  tables += one + one + Str8("Ship") + Zeros(version == 11 ? 0 : 2);
  tables += one + Bytes(1) + Str8("Hull");
  tables += one + Str8("track") + Zeros(4) + names;
  tables += one + Zeros(4) + Str8("dag") + Zeros(4) + names;
  tables += one + Zeros(4) + Str8("Hull") + Zeros(22) + Str8("x") + one + Zeros(4) + Str8("x") + Zeros(29) + Str8("y");
  tables += one + one + Str8("Ship") + Zeros(6) + one + one + Bytes(U8{1}, U8{1}, 1) + Zeros(4) + one + one +
            Bytes(U8{0}, U8{1}) + Zeros(20);
  tables += one + Zeros(12);
  tables += Bytes(U8{1}) + Zeros(16);
  tables += one + one + Str8("queue") + Zeros(4) + Str8("Hit");
  return tables + Bytes(1) + Zeros(8) + Str8("root") + Zeros(18);
}

void Serve(int listener, const std::string& bytes, Engine::Then then) {
  const trace::Descriptor client(accept4(listener, nullptr, nullptr, SOCK_CLOEXEC));
  const int on = 1;
  setsockopt(client.get(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
  std::minstd_rand random(static_cast<unsigned>(bytes.size()) + 1);
  for (std::size_t sent = 0; sent < bytes.size();) {
    const std::size_t most = 1 + random() % (1U << random() % 12);
    const ssize_t size = send(client.get(), &bytes[sent], std::min(most, bytes.size() - sent), MSG_NOSIGNAL);
    if (size < 0) return;
    sent += size;
    std::this_thread::sleep_for(std::chrono::microseconds(1));
  }
  char none = 0;
  if (then == Engine::Then::kFallSilent) recv(client.get(), &none, 1, 0);
}

}  // namespace

std::string Str8(const std::string& text) { return Bytes(static_cast<U8>(text.size())) + text; }
std::string Str16(const std::string& text) { return Bytes(static_cast<U16>(text.size())) + text; }

std::string Record(U8 kind, U8 slot, I64 timestamp, const std::string& payload) {
  return Bytes(static_cast<U16>(12 + payload.size()), kind, slot, timestamp) + payload;
}

std::string Span(U8 kind, U8 slot, I64 start, I64 duration, const std::string& payload, SpanIds ids) {
  const std::string site = ids.site == 0 ? Bytes(U8{0}) : Bytes(U8{2}, ids.site);
  return Record(kind, slot, start, Bytes(duration, ids.id, ids.parent) + site + payload);
}

std::string ThreadInfo(U8 slot, I64 timestamp, std::int32_t id, const std::string& name) {
  return Record(77, slot, timestamp, Bytes(id) + Str16(name) + Bytes(U8{1}));
}

std::string Gauge(U16 id, U8 kind, U64 value) {
  return Bytes(id, kind, value).substr(0, kind == 0 || kind == 3 ? 7 : 11);
}

std::string Snapshot(I64 timestamp, U32 tick, const Records& gauges) {
  std::string payload = Bytes(tick, static_cast<U16>(gauges.size()), 0);
  for (const std::string& gauge : gauges) payload += gauge;
  return Record(76, 0, timestamp, payload);
}

Records Tick(U32 number, I64 start, I64 duration, const Records& gauges) {
  return {Record(0, 0, start), Record(1, 0, start + duration, Bytes(U8{0}, U8{1})),
          Snapshot(start + duration + 1, number, gauges)};
}

// An LZ4 block may be one run of literals.
std::string Block(const Records& records) {
  std::string raw;
  for (const std::string& record : records) raw += record;
  std::string packed = Bytes(static_cast<U8>(std::min<std::size_t>(raw.size(), 15) << 4U));
  if (raw.size() >= 15)
    packed += std::string((raw.size() - 15) / 255, '\xFF') + static_cast<char>((raw.size() - 15) % 255);
  packed += raw;
  return Bytes(static_cast<U32>(raw.size()), static_cast<U32>(packed.size()), static_cast<U32>(records.size())) +
         packed;
}

std::string Capture::Head(U64 files_at, U64 sites_at, U64 samples_at) const {
  const I64 started = started_unix_s == 0 ? 0 : started_unix_s * 10'000'000 + 621'355'968'000'000'000;
  std::string head = "TYTR" + Bytes(version, U16{0}, frequency, 60.0F) + Zeros(11) + Bytes(started) + Zeros(8) +
                     Bytes(files_at, sites_at) + Zeros(16) + Bytes(samples_at);
  head += version == 11 ? Zeros(4) : Zeros(96) + Bytes(I64{1}) + Zeros(16);
  return head + Tables(version);
}

std::string Capture::File() const {
  std::string body;
  for (const Records& records : blocks) body += Block(records);
  const auto add = [&](const std::string& tag, const std::string& content) -> U64 {
    if (content.empty()) return 0;
    body += tag + content;
    return Head().size() + body.size() - tag.size() - content.size();
  };
  const U64 files_at = add("SFLB", files);
  const U64 sites_at = add("SLMN", sites);
  const U64 samples_at = add("CPUS", samples);
  return Head(files_at, sites_at, samples_at) + body;
}

std::string Capture::Stream() const {
  constexpr std::size_t kDurationAt = 183;  // It is set only when a file is closed.
  std::string stream = StreamFrame(1, version == 11 ? Head() : Head().replace(kDurationAt, 8, Zeros(8)));
  if (!files.empty()) stream += StreamFrame(4, files) + StreamFrame(5, sites);
  for (const Records& records : blocks) stream += StreamFrame(2, Block(records));
  return stream;
}

std::string StreamFrame(U8 type, const std::string& payload) {
  return Bytes(type, static_cast<U32>(payload.size())) + payload;
}

Engine::Engine(std::string bytes, Then then) : listener_(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)) {
  sockaddr_in place{};
  place.sin_family = AF_INET;
  place.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
  socklen_t size = sizeof place;
  auto* const name = reinterpret_cast<sockaddr*>(&place);
  if (bind(listener_.get(), name, size) != 0 || listen(listener_.get(), 1) != 0 ||
      getsockname(listener_.get(), name, &size) != 0) {
    throw std::runtime_error("cannot listen on loopback");
  }
  address_ = "127.0.0.1:" + std::to_string(ntohs(place.sin_port));
  thread_ = std::thread(Serve, listener_.get(), std::move(bytes), then);
}

Engine::~Engine() {
  shutdown(listener_.get(), SHUT_RDWR);
  thread_.join();
}

}  // namespace ludus::test::typhon
