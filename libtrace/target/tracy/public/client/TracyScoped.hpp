#pragma once

#include "ludus_tracy.h"

#ifdef TRACY_ENABLE
namespace tracy {

// Laid out as ___tracy_source_location_data.
struct SourceLocationData {
  const char* name;
  const char* function;
  const char* file;
  uint32_t line;
  uint32_t color;
};

// Tracy's releases differ in whether a call stack's depth, and a colour, come before `active`. All are taken.
class ScopedZone {
 public:
  explicit ScopedZone(const SourceLocationData* location, bool active = true)
      : zone_(active ? ludus_tracy_begin(location) : 0) {}
  explicit ScopedZone(const SourceLocationData* location, int32_t /*depth*/, bool active = true)
      : ScopedZone(location, active) {}
  ScopedZone(uint32_t line, const char* file, size_t file_size, const char* function, size_t function_size,
             const char* name, size_t name_size, bool active = true)
      : zone_(!active ? 0
                      : ludus_tracy_begin_transient(line, file, file_size, name_size > 0 ? name : function,
                                                    name_size > 0 ? name_size : function_size)) {}
  template <class DepthOrColor>
  ScopedZone(uint32_t line, const char* file, size_t file_size, const char* function, size_t function_size,
             const char* name, size_t name_size, DepthOrColor /*ignored*/, bool active = true)
      : ScopedZone(line, file, file_size, function, function_size, name, name_size, active) {}
  ScopedZone(uint32_t line, const char* file, size_t file_size, const char* function, size_t function_size,
             const char* name, size_t name_size, uint32_t /*color*/, int32_t /*depth*/, bool active)
      : ScopedZone(line, file, file_size, function, function_size, name, name_size, active) {}
  // For the macros, which must evaluate the name only once.
  ScopedZone(uint32_t line, const char* file, const char* function, const char* name, bool active)
      : ScopedZone(line, file, Length(file), function, Length(function), name, Length(name), active) {}
  ScopedZone(const ScopedZone&) = delete;
  ScopedZone& operator=(const ScopedZone&) = delete;
  ~ScopedZone() {
    if (zone_ != 0) ludus_tracy_end(zone_);
  }

  void Text(const char* text, size_t size) const {
    if (zone_ != 0) ___tracy_emit_zone_text({zone_, 1}, text, size);
  }
  void Name(const char* name, size_t size) const {
    if (zone_ != 0) ___tracy_emit_zone_name({zone_, 1}, name, size);
  }
  void Value(uint64_t value) const {
    if (zone_ != 0) ___tracy_emit_zone_value({zone_, 1}, value);
  }
  void Color(uint32_t /*color*/) const {}
  bool IsActive() const { return zone_ != 0; }

  // Through a pointer, since the compiler cannot check a format that was passed on.
  template <class... Values>
  void TextFmt(const char* format, Values... values) const {
    void (*const write)(uint32_t, const char*, ...) = ludus_tracy_format_text;
    write(zone_, format, values...);
  }
  template <class... Values>
  void NameFmt(const char* format, Values... values) const {
    void (*const write)(uint32_t, const char*, ...) = ludus_tracy_format_name;
    write(zone_, format, values...);
  }

  uint32_t Id() const { return zone_; }

 private:
  static size_t Length(const char* text) { return text != nullptr ? __builtin_strlen(text) : 0; }

  uint32_t zone_;
};

}  // namespace tracy
#endif
