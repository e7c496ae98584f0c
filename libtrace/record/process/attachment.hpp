#pragma once

#include <optional>
#include <string>
#include <vector>

#include "libtrace/io/descriptor.hpp"
#include "libtrace/model/run.hpp"

namespace ludus::trace {

// A process that was running already. It is only ever looked at: never stopped, traced or signalled.
class Attachment {
 public:
  // Throws Error if there is no such process, or we may not look into it.
  explicit Attachment(int pid);

  [[nodiscard]] std::vector<std::string> Command() const;
  // False once it has ended. The run gets the CPU time that it has taken since we attached.
  bool Update(Run& run) const;

 private:
  struct Times {
    std::int64_t user_ns;
    std::int64_t system_ns;
    bool ended;
  };

  [[nodiscard]] std::optional<Times> ReadTimes() const;

  int pid_;
  Descriptor stat_;  // Stays with the process even if its pid is used again.
  Times first_{};
};

}  // namespace ludus::trace
