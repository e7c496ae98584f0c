#pragma once

#include <optional>
#include <span>
#include <vector>

#include "libtrace/history/curve.hpp"

// A machine that is slower or busier moves all the timings of a capture, and a change to the code moves few. So the
// timings of one kind are each other's peers, and the median of how far they are from their usual level is the pace of
// the machine. All sizes here are logarithms.

namespace ludus::trace {

// A machine does not move all timings alike. One may be off by this share of what the machine is taken to do to it.
inline constexpr double kUnlikeShare = 0.25;

// Whether a series may be a peer: a span, pass, function or benchmark that is large enough to be timed well.
bool CanBePeer(const Series& series);

class Peers {
 public:
  // How the peers of one series moved from some points to others.
  struct Movement {
    double pace = 0;     // The change in their pace.
    double machine = 0;  // What is put down to the machine. It is not the pace if most of the peers changed themselves.
    double spread = 0;   // How far a typical peer's movement is from that.
    std::size_t count = 0;
  };

  // There are at least two members.
  Peers(const std::vector<Curve>& members, std::size_t point_count);

  // By the peers other than `except`; nothing if none was measured at this point.
  [[nodiscard]] std::optional<double> PaceAt(std::uint32_t point, const Series* except) const;
  // `own` is how far the series itself moved beyond the pace, and `error` is the standard error of that. All the points
  // have a pace.
  [[nodiscard]] Movement Between(std::span<const std::uint32_t> before, std::span<const std::uint32_t> after,
                                 const Series* series, double own, double error) const;
  [[nodiscard]] std::size_t size() const { return members_.size(); }

 private:
  struct Member {
    const Series* series;
    std::vector<double> offsets;  // From its usual level, at each point; NaN where it was not measured.
  };

  void Centre();
  void DropUnsteady();

  std::vector<Member> members_;
  std::vector<std::vector<double>> sorted_;  // The members' offsets at each point.
};

}  // namespace ludus::trace
