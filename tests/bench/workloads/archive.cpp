#include <zstd.h>

#include <random>
#include <stdexcept>
#include <string>

#include "shard.hpp"

namespace workloads {
namespace {

// A log that zstd packs and unpacks: few spans, the longest of them over a millisecond, and tables that fill a cache.
class Archive : public Shard {
 public:
  Archive() {
    for (std::minstd_rand random; log_.size() < kLogBytes;)
      log_ += "unit " + std::to_string(random() % 300) + " moved to " + std::to_string(random() % 5000) + "\n";
    packed_.resize(ZSTD_compressBound(log_.size()));
    page_.resize(Checked(ZSTD_compress(page_.data(), page_.size(), log_.data(), kPageBytes, 1)));
  }

  std::uint64_t Update() override { return Compress() + PageSize() + UnpackPages() + HashPages(); }

 private:
  static constexpr std::size_t kLogBytes = 64 << 10;
  static constexpr std::size_t kPageBytes = 4 << 10;

  static std::size_t Checked(std::size_t result) {
    if (ZSTD_isError(result) != 0) throw std::runtime_error(ZSTD_getErrorName(result));
    return result;
  }

  std::uint64_t Compress() {
    LUDUS_PROFILE_SCOPE("Compress");
    return Checked(ZSTD_compressCCtx(packer_.get(), packed_.data(), packed_.size(), log_.data(), log_.size(), 6));
  }

  [[nodiscard]] std::uint64_t PageSize() const {
    LUDUS_PROFILE_SCOPE("PageSize");
    return ZSTD_getFrameContentSize(page_.data(), page_.size());
  }

  [[gnu::noinline]] std::uint64_t UnpackPages() {
    LUDUS_PROFILE_SCOPE("UnpackPages");
    std::uint64_t bytes = 0;
    for (int page = 0; page < unpacked_pages_; ++page)
      bytes += Checked(ZSTD_decompressDCtx(unpacker_.get(), packed_.data(), kPageBytes, page_.data(), page_.size()));
    return bytes;
  }

  [[nodiscard, gnu::noinline]] std::uint64_t HashPages() const {
    LUDUS_PROFILE_SCOPE("HashPages");
    std::uint64_t hash = 0;
    for (int page = 0; page < hashed_pages_; ++page) {
      for (const char byte : std::string_view(&log_[page * kPageBytes % kLogBytes], kPageBytes))
        hash = (hash ^ byte) * 1'000'003;
    }
    return hash;
  }

  const int unpacked_pages_ = ItemsOf("UnpackPages", 80);
  const int hashed_pages_ = ItemsOf("HashPages", 160);
  const std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> packer_{ZSTD_createCCtx(), ZSTD_freeCCtx};
  const std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> unpacker_{ZSTD_createDCtx(), ZSTD_freeDCtx};
  std::string log_;
  std::string packed_;
  std::string page_ = std::string(kPageBytes, '\0');
};

}  // namespace

std::unique_ptr<Shard> MakeArchive() { return std::make_unique<Archive>(); }

}  // namespace workloads
