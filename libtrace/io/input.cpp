#include "libtrace/io/input.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>

#include <fmt/format.h>

#include "libtrace/base/error.hpp"

namespace ludus::trace {
namespace {

using namespace std::string_view_literals;

struct Unsupported {
  std::string_view magic;  // With '?' for any byte.
  std::string_view what;
  std::string_view remedy;

  [[nodiscard]] bool Starts(std::string_view head) const {
    return std::ranges::equal(magic, head.substr(0, magic.size()),
                              [](char wanted, char found) { return wanted == '?' || wanted == found; });
  }
};

constexpr std::array<Unsupported, 7> kUnsupported{{
    {"\xFD\x37\x7A\x58\x5A\x00"sv, "compressed with xz", "xz -dc"},
    {"BZh?1A"sv, "compressed with bzip2", "bzip2 -dc"},  // Folded stacks could start with the first three letters.
    {"\x04\x22\x4D\x18"sv, "compressed with lz4", "lz4 -dc"},
    {"PK\x03\x04"sv, "a zip archive", "funzip"},
    {"7z\xBC\xAF"sv, "a 7-Zip archive", "7z x -so"},
    {"\xFF\xFE\x00\x00"sv, "UTF-32 text", "iconv -f UTF-32 -t UTF-8"},
    {"\x00\x00\xFE\xFF"sv, "UTF-32 text", "iconv -f UTF-32 -t UTF-8"},
}};

Descriptor Open(const std::string& path) {
  if (path == "-" && isatty(STDIN_FILENO) != 0) throw Error("is a terminal; name a file, or pipe a trace in");
  Descriptor file(path == "-" ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0) : open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file) throw SystemError("cannot open", errno);
  return file;
}

bool IsZstd(std::string_view head) {
  const bool skippable = head.size() >= 4 && (head[0] & 0xF0) == 0x50 && head.substr(1, 3) == "\x2A\x4D\x18";
  return skippable || head.starts_with("\x28\xB5\x2F\xFD");
}

// Text saved without a mark still gives itself away: JSON opens with ASCII, so every other byte is zero.
bool IsUnmarkedUtf16(std::string_view head, std::size_t zero) {
  return head.size() >= 4 && head[zero] == '\0' && head[zero + 2] == '\0' && head[3 - zero] != '\0' &&
         "[{ \t\r\n"sv.find(head[1 - zero]) != std::string_view::npos;
}

}  // namespace

class Input::Raw final : public ByteSource {
 public:
  explicit Raw(Input& input) : input_(input) {}

 private:
  std::size_t Produce(char* into, std::size_t most) override {
    constexpr int kCancelCheckMs = 100;
    while (!input_.cancelled_) {
      pollfd readable{input_.descriptor_.get(), POLLIN, 0};
      if (!input_.file_size_ && poll(&readable, 1, kCancelCheckMs) <= 0) continue;
      const ssize_t got = read(readable.fd, into, most);
      if (got >= 0) {
        input_.fetched_ += static_cast<std::size_t>(got);
        return static_cast<std::size_t>(got);
      }
      if (errno == ECONNRESET) break;  // What came before it still counts.
      if (errno != EINTR && errno != EAGAIN) throw SystemError("cannot read", errno);
    }
    return 0;
  }

  Input& input_;
};

Input::Input(const std::string& path) : Input(Open(path)) {}

Input::Input(Descriptor descriptor) : descriptor_(std::move(descriptor)), bytes_(std::make_unique<Raw>(*this)) {
  struct stat status {};
  if (fstat(descriptor_.get(), &status) != 0) throw SystemError("cannot read", errno);
  if (S_ISDIR(status.st_mode)) throw Error("is a folder; name a trace file in it");
  if (S_ISREG(status.st_mode) && lseek(descriptor_.get(), 0, SEEK_CUR) == 0) file_size_ = status.st_size;
  // A wider pipe means fewer turns between us and the writer. It is only a hint.
  if (S_ISFIFO(status.st_mode)) fcntl(descriptor_.get(), F_SETPIPE_SZ, 1U << 20U);
  Unpack();
}

void Input::Unpack() {
  constexpr int kMostLayers = 4;
  for (int layers = 0;; ++layers) {
    const std::string_view head = Peek(6);
    const bool gzip = head.starts_with("\x1F\x8B");
    if (!gzip && !IsZstd(head)) break;
    if (layers == kMostLayers) throw Error("is compressed more than four times over; decompress it first");
    bytes_ = (gzip ? Gunzip : Unzstd)(std::move(bytes_), damage_);
    packed_ = true;
  }
  const std::string head(Peek(6));
  for (const Unsupported& kind : kUnsupported) {
    if (kind.Starts(head)) throw Error(fmt::format("is {}; pipe it through '{}'", kind.what, kind.remedy));
  }
  const bool big_endian = head.starts_with("\xFE\xFF") || IsUnmarkedUtf16(head, 0);
  if (big_endian || head.starts_with("\xFF\xFE") || IsUnmarkedUtf16(head, 1)) {
    bytes_ = Utf16ToUtf8(std::move(bytes_), big_endian, damage_);
    packed_ = true;
  }
  if (Peek(3) == "\xEF\xBB\xBF") Skip(3);
}

std::size_t Input::Read(char* into, std::size_t size) {
  std::size_t done = 0;
  for (std::size_t got = 1; done < size && got > 0; done += got) got = bytes_->ReadSome(into + done, size - done);
  offset_ += done;
  return done;
}

void Input::Skip(std::size_t size) {
  bytes_->Skip(size);
  offset_ += size;
}

void Input::Seek(std::uint64_t offset) {
  if (lseek(descriptor_.get(), static_cast<off_t>(offset), SEEK_SET) < 0) throw SystemError("cannot seek", errno);
  bytes_->DropPeeked();
  fetched_ = offset_ = offset;
}

std::optional<std::int64_t> Input::ModifiedNs() const {
  struct stat status {};
  if (!file_size_ || fstat(descriptor_.get(), &status) != 0) return std::nullopt;
  return status.st_mtim.tv_sec * 1'000'000'000 + status.st_mtim.tv_nsec;
}

void Input::ReportDamage(Defects& defects, bool truncated) const {
  if (truncated || damage_.truncated) defects.Add(Defect::kTruncated, offset_);
  if (damage_.first_bad_text) defects.Add(Defect::kBadText, *damage_.first_bad_text);
}

}  // namespace ludus::trace
