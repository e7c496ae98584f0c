#include "libtrace/io/output.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <new>

#include <fmt/format.h>

#include "libtrace/base/error.hpp"
#include "libtrace/io/output_path.hpp"
#include "libtrace/io/zstd.hpp"

namespace ludus::trace {

class Output::Compressor {
 public:
  Compressor() = default;
  Compressor(const Compressor&) = delete;
  Compressor& operator=(const Compressor&) = delete;
  virtual ~Compressor() = default;

  // All of `bytes` can be recovered from what has been returned so far.
  virtual std::string Compress(std::string_view bytes, bool last) = 0;
};

namespace {

constexpr std::size_t kBufferBytes = 256U << 10U;
constexpr mode_t kNewFileMode = 0666;

class GzipCompressor final : public Output::Compressor {
 public:
  GzipCompressor() {
    constexpr int kLevel = 4;  // Within a tenth of the default's size on traces, in half its time.
    if (deflateInit2(&stream_, kLevel, Z_DEFLATED, 16 + MAX_WBITS, 8, Z_DEFAULT_STRATEGY) != Z_OK)
      throw std::bad_alloc();
  }
  ~GzipCompressor() override { deflateEnd(&stream_); }

  std::string Compress(std::string_view bytes, bool last) override {
    std::string packed(deflateBound(&stream_, bytes.size()) + 64, '\0');
    stream_.next_in = reinterpret_cast<const Bytef*>(bytes.data());
    stream_.avail_in = static_cast<uInt>(bytes.size());
    stream_.next_out = reinterpret_cast<Bytef*>(packed.data());
    stream_.avail_out = static_cast<uInt>(packed.size());
    deflate(&stream_, last ? Z_FINISH : Z_SYNC_FLUSH);
    if (stream_.avail_out == 0) throw Error("gzip compression failed");
    packed.resize(packed.size() - stream_.avail_out);
    return packed;
  }

 private:
  z_stream stream_{};
};

class ZstdCompressor final : public Output::Compressor {
 public:
  ZstdCompressor() { ZSTD_CCtx_setParameter(context_.get(), ZSTD_c_checksumFlag, 1); }

  std::string Compress(std::string_view bytes, bool last) override {
    std::string packed(ZSTD_compressBound(bytes.size()) + 64, '\0');
    ZSTD_inBuffer in{bytes.data(), bytes.size(), 0};
    ZSTD_outBuffer out{packed.data(), packed.size(), 0};
    if (CheckZstdMemory(ZSTD_compressStream2(context_.get(), &out, &in, last ? ZSTD_e_end : ZSTD_e_flush)) != 0) {
      throw Error("zstd compression failed");
    }
    packed.resize(out.pos);
    return packed;
  }

 private:
  ZstdEncoding context_;
};

bool StatRegular(const std::string& path, int standard_stream, struct stat& status) {
  return (path == "-" ? fstat(standard_stream, &status) : stat(path.c_str(), &status)) == 0 && S_ISREG(status.st_mode);
}

// The older copy is removed first. If a rename replaced it, ext4 would start writing the kept file to the disk, just as
// the program that is to be measured starts.
void KeepAsOld(const std::string& path, const std::string& name) {
  const std::string old = path + ".old";
  unlink(old.c_str());
  if (rename(path.c_str(), old.c_str()) != 0) throw SystemError(fmt::format("cannot keep {0} as {0}.old", name), errno);
}

}  // namespace

Compression CompressionOf(std::string_view path) {
  return path.ends_with(".gz") ? Compression::kGzip : path.ends_with(".zst") ? Compression::kZstd : Compression::kNone;
}

void RefuseToOverwrite(const std::string& output, const std::vector<std::string>& inputs) {
  struct stat written {};
  if (!StatRegular(output, STDOUT_FILENO, written)) return;
  for (const std::string& input : inputs) {
    struct stat read {};
    if (StatRegular(input, STDIN_FILENO, read) && read.st_dev == written.st_dev && read.st_ino == written.st_ino) {
      throw Error(fmt::format("{} is both input and output; choose another output", output == "-" ? input : output));
    }
  }
}

Output::Output(std::string path, Mode mode, Compression compression) : path_(std::move(path)), name_(path_) {
  if (compression == Compression::kGzip) compressor_ = std::make_unique<GzipCompressor>();
  if (compression == Compression::kZstd) compressor_ = std::make_unique<ZstdCompressor>();
  if (path_.empty()) throw Error("the output's name is empty");
  struct stat status {};
  const bool exists = stat(path_.c_str(), &status) == 0;
  if (path_ == "-" || path_ == "/dev/stdout") {
    name_ = "standard output";
    file_ = Descriptor(fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0));
  } else if (exists && !S_ISREG(status.st_mode)) {
    file_ = Descriptor(open(path_.c_str(), O_WRONLY | O_CLOEXEC));
  } else {
    own_file_ = true;
    path_ = ResolvedPath(path_);
    if (exists && access(path_.c_str(), W_OK) != 0) Check(errno);
    if (mode == Mode::kWholeOrNothing) {
      OpenNameless();
    } else {
      if (exists) KeepAsOld(path_, name_);
      file_ = Descriptor(open(path_.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, kNewFileMode));
    }
    if (file_ && exists) fchmod(file_.get(), status.st_mode & ACCESSPERMS);
  }
  if (!file_) Check(errno);
}

Output::Output(Descriptor open_file) : name_("the output"), file_(std::move(open_file)) {}

Output::Output(std::vector<std::uint8_t>& memory) : name_("the output"), memory_(&memory) {}

Output::~Output() {
  if (!temporary_path_.empty()) unlink(temporary_path_.c_str());
}

void Output::OpenNameless() {
  unpublished_ = true;
  if (access("/proc/self/fd", X_OK) == 0) {  // Publish needs it.
    file_ = Descriptor(open(FolderOf(path_).c_str(), O_TMPFILE | O_WRONLY | O_CLOEXEC, kNewFileMode));
    if (file_) return;
  }
  const std::string temporary = PartPathFor(path_);
  file_ = Descriptor(open(temporary.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, kNewFileMode));
  if (file_) temporary_path_ = temporary;
}

void Output::Publish() {
  if (temporary_path_.empty()) {
    const std::string self = fmt::format("/proc/self/fd/{}", file_.get());
    const std::string temporary = PartPathFor(path_);
    if (linkat(AT_FDCWD, self.c_str(), AT_FDCWD, temporary.c_str(), AT_SYMLINK_FOLLOW) != 0) Check(errno);
    temporary_path_ = temporary;
  }
  Check(file_.Close());
  if (rename(temporary_path_.c_str(), path_.c_str()) != 0) Check(errno);
  temporary_path_.clear();
}

void Output::Check(int code) const {
  if (code == EPIPE) throw ClosedPipe();
  if (code != 0) throw SystemError("cannot write " + name_, code);
}

void Output::Send(std::string_view bytes, bool last) {
  Check(compressor_ ? WriteFully(file_.get(), compressor_->Compress(bytes, last)) : WriteFully(file_.get(), bytes));
}

void Output::Write(std::string_view bytes) {
  size_ += bytes.size();
  if (memory_ != nullptr) {
    memory_->insert(memory_->end(), bytes.begin(), bytes.end());
    return;
  }
  if (buffer_.size() + bytes.size() > kBufferBytes) Flush();
  if (bytes.size() > kBufferBytes / 2 && buffer_.empty()) {
    Send(bytes, false);
  } else {
    buffer_ += bytes;
  }
}

void Output::Flush() {
  if (!buffer_.empty()) Send(buffer_, false);
  buffer_.clear();
}

void Output::Patch(std::uint64_t offset, std::string_view bytes) {
  if (memory_ != nullptr) std::copy(bytes.begin(), bytes.end(), memory_->data() + offset);
  if (!own_file_ || compressor_) return;
  Flush();
  if (pwrite(file_.get(), bytes.data(), bytes.size(), static_cast<off_t>(offset)) < 0) Check(errno);
}

void Output::Commit() {
  if (memory_ != nullptr) return;
  Send(buffer_, true);
  buffer_.clear();
  if (unpublished_) Publish();
  Check(file_.Close());
}

bool Output::IsTerminal() const { return isatty(file_.get()) != 0; }

}  // namespace ludus::trace
