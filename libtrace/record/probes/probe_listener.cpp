#include "libtrace/record/probes/probe_listener.hpp"

#include <sys/mman.h>
#include <sys/random.h>

#include <bit>
#include <cstring>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "libtrace/base/error.hpp"
#include "libtrace/base/utf8.hpp"
#include "libtrace/record/process/own_limits.hpp"
#include "libtrace/target/shared/seccomp.hpp"

namespace ludus::trace {
namespace {

// Anyone may connect, so neither connections nor silence may pile up.
constexpr std::size_t kMostConnections = 256;

const char* Explain(probe::Failure failure) {
  switch (failure) {
    case probe::Failure::kFileSizeLimit:
      return "its limit on the size of files is below the memory that it must share; raise ulimit -f to 16 MiB";
    case probe::Failure::kNoDescriptor: return "it had too many files open; raise ulimit -n";
    case probe::Failure::kNoMemory: return "it had no memory left to share; raise ulimit -v";
    case probe::Failure::kSeccompFilter:
      return "it is under a seccomp filter, which might kill it for reaching the recorder; if the filter allows that, "
             "set LUDUS_TRUST_SECCOMP=1";
    case probe::Failure::kRecorderBusy: return "the recorder was held up while too many processes waited for it";
    case probe::Failure::kUnreachable:
      return "it could not reach the recorder; let it keep its network and user namespaces";
    default: return "the kernel refused it shared memory or a socket, as a sandbox may";
  }
}

}  // namespace

ProbeListener::ProbeListener(const probe::Settings& settings)
    : invitation_{0, 0, getpid(), geteuid(), settings},
      socket_(socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0)) {
  for (probe::Word* word : {&invitation_.socket, &invitation_.secret}) {
    if (getentropy(word, sizeof *word) != 0) throw SystemError("cannot listen for probes", errno);
  }
  const sockaddr_un address = invitation_.Address();
  if (bind(socket_.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0 ||
      listen(socket_.get(), SOMAXCONN) != 0) {
    throw SystemError("cannot listen for probes", errno);
  }
  MakeBoard();
}

void ProbeListener::BoardUnmapper::operator()(probe::FailureBoard* board) const { munmap(board, sizeof *board); }

void ProbeListener::MakeBoard() {
  board_file_ = Descriptor(memfd_create("ludus-board", MFD_CLOEXEC | MFD_ALLOW_SEALING));
  const int file = board_file_.get();
  if (ftruncate(file, sizeof *board_) != 0 || fcntl(file, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW) != 0) return;
  void* const memory = mmap(nullptr, sizeof *board_, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  if (memory == MAP_FAILED) return;
  board_.reset(static_cast<probe::FailureBoard*>(memory));
  board_->secret = invitation_.secret;
}

std::vector<std::string> ProbeListener::Variables(const char* name) const {
  const auto bytes = std::bit_cast<std::array<unsigned char, sizeof invitation_>>(invitation_);
  return {fmt::format("{}={:02x}", name, fmt::join(bytes, "")),
          fmt::format("{}{}={}:/proc/{}/fd/{}", name, probe::FailureBoard::kVariableSuffix,
                      probe::CountSeccompFilters(), getpid(), board_file_.get())};
}

void ProbeListener::ReportFailures(MissedProcesses& missed) const {
  for (std::size_t index = 0; board_ && index < board_->postings.size(); ++index) {
    const probe::FailureBoard::Postings& postings = board_->postings[index];
    const auto failure = static_cast<probe::Failure>(index);
    const char* const reason = Explain(failure);
    const std::size_t count = failure == probe::Failure::kUnreachable ? unreachable_ : postings.count.load();
    const std::size_t known = std::min(count, postings.first_pids.size());
    for (std::size_t place = 0; place < known; ++place) missed.Add(postings.first_pids[place], reason);
    missed.AddUnknown(count - known, reason);
  }
}

void ProbeListener::Close() {
  if (board_) unreachable_ = board_->Of(probe::Failure::kUnreachable).count;
  shutdown(socket_.get(), SHUT_RD);
  closed_ = true;
}

std::optional<ProbeListener::Arrival> ProbeListener::NextArrival() {
  std::optional<Arrival> arrival;
  for (auto connection = silent_.begin(); connection != silent_.end() && !arrival;) {
    // Once it is shut down, either the greeting is here or its sender gets an error. None is lost unnoticed.
    if (closed_ || silent_.size() > std::min<std::uint64_t>(kMostConnections, DescriptorLimit() / 8))
      shutdown(connection->get(), SHUT_RD);
    connection = Receive(*connection, arrival) ? silent_.erase(connection) : std::next(connection);
  }
  for (std::size_t count = 0; !arrival && (closed_ || count < kMostConnections); ++count) {
    Descriptor connection(accept4(socket_.get(), nullptr, nullptr, SOCK_CLOEXEC | SOCK_NONBLOCK));
    if (!connection) break;
    if (closed_) shutdown(connection.get(), SHUT_RD);
    if (!Receive(connection, arrival)) silent_.push_back(std::move(connection));
  }
  return arrival;
}

bool ProbeListener::Receive(const Descriptor& connection, std::optional<Arrival>& arrival) const {
  probe::GreetingMessage hello;
  const ssize_t size = recvmsg(connection.get(), &hello.message, MSG_CMSG_CLOEXEC);
  if (size <= 0) return size == 0 || errno != EAGAIN;
  Descriptor region;
  if (const cmsghdr* const rights = CMSG_FIRSTHDR(&hello.message); rights && rights->cmsg_type == SCM_RIGHTS) {
    for (std::size_t at = 0; CMSG_LEN(at + sizeof(int)) <= rights->cmsg_len; at += sizeof(int)) {
      int number = -1;
      std::memcpy(&number, CMSG_DATA(rights) + at, sizeof number);
      region = Descriptor(number);
    }
  }
  ucred peer{};
  socklen_t peer_size = sizeof peer;
  if (hello.greeting.secret != invitation_.secret ||
      getsockopt(connection.get(), SOL_SOCKET, SO_PEERCRED, &peer, &peer_size) != 0) {
    return true;
  }
  if (probe::FailureNotice notice{}; size == sizeof notice) {
    std::memcpy(&notice, &hello.greeting, sizeof notice);
    if (board_ && notice.failure < board_->postings.size())
      board_->Post(static_cast<probe::Failure>(notice.failure), peer.pid);
  } else if (size == sizeof hello.greeting) {
    const auto& name = hello.greeting.process_name;
    arrival = {peer.pid, hello.greeting.image, ToValidUtf8({name.data(), strnlen(name.data(), name.size())}),
               std::move(region)};
  }
  return true;
}

}  // namespace ludus::trace
