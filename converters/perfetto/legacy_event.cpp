#include "converters/perfetto/legacy_event.hpp"

#include "converters/perfetto/message.hpp"
#include "converters/perfetto/schema.hpp"
#include "libtrace/base/hash.hpp"

namespace ludus::trace::perfetto {
namespace {

constexpr std::uint64_t kGlobalInstant = 1;
constexpr std::uint64_t kProcessInstant = 2;

std::optional<Kind> KindOfPhase(char phase) {
  const auto is_one_of = [phase](std::string_view letters) { return letters.find(phase) != std::string_view::npos; };
  if (is_one_of("BbS")) return Kind::kBegin;
  if (is_one_of("EeF")) return Kind::kEnd;
  if (is_one_of("iIRn")) return Kind::kInstant;
  if (is_one_of("TpPNODvVc()=")) return Kind::kOther;
  if (is_one_of("stf")) return phase == 's' ? Kind::kFlowStart : phase == 't' ? Kind::kFlowStep : Kind::kFlowEnd;
  return phase == 'X' ? std::optional(Kind::kSpan) : std::nullopt;
}

}  // namespace

void AppendField(std::string& fields, std::string_view key, std::string_view json) {
  fields.append(fields.empty() ? "\"" : ",\"").append(key).append("\":").append(json);
}

LegacyEvent LegacyEvent::Parse(std::string_view bytes) {
  LegacyEvent legacy;
  for (Message message(bytes); message.Next();) {
    switch (message.field()) {
      case LegacyField::kNameIid: legacy.name_iid = message.Unsigned(); break;
      case LegacyField::kPhase: legacy.phase = static_cast<char>(message.Unsigned()); break;
      case LegacyField::kDuration: legacy.duration_us = message.Signed(); break;
      case LegacyField::kThreadDuration: legacy.thread_duration_us = message.Signed(); break;
      case LegacyField::kInstructionDelta: legacy.instruction_delta = message.Signed(); break;
      case LegacyField::kLocalId: legacy.id_is_local = true; [[fallthrough]];
      case LegacyField::kId:
      case LegacyField::kGlobalId: legacy.id = message.Unsigned(); break;
      case LegacyField::kScope: legacy.scope_hash = HashText(message.Bytes()); break;
      case LegacyField::kBindId: legacy.bind_id = message.Unsigned(); break;
      case LegacyField::kBindsToEnclosing: legacy.binds_to_enclosing = message.Bool(); break;
      case LegacyField::kFlowDirection: legacy.flow_direction = message.Unsigned(); break;
      case LegacyField::kInstantScope: legacy.instant_scope = message.Unsigned(); break;
      case LegacyField::kPid: legacy.pid = static_cast<std::int32_t>(message.Unsigned()); break;
      case LegacyField::kTid: legacy.tid = static_cast<std::int32_t>(message.Unsigned()); break;
      default: break;
    }
  }
  return legacy;
}

bool LegacyEvent::Apply(Event& event, std::string& fields) const {
  const std::optional<Kind> kind = KindOfPhase(phase);
  if (!kind) return false;
  event.kind = *kind;
  event.id = id ^ scope_hash;
  if (std::string_view("BEXiIstf").find(phase) == std::string_view::npos) event.phase = phase;
  if (id_is_local) event.flags |= kLocalId;
  if (phase == 'f' && !binds_to_enclosing) event.flags |= kBindsToNext;
  if (phase == 'X') {
    Expect(duration_us >= 0 && duration_us <= INT64_MAX / 1000 && event.time <= INT64_MAX - duration_us * 1000,
           "an impossible duration");
    event.value = duration_us * 1000;
  }
  if (flow_direction != 0 && (phase == 'X' || phase == 'B')) {
    event.id = bind_id;
    event.flags =
        ((flow_direction & 1U) != 0 ? unsigned{kFlowIn} : 0U) | ((flow_direction & 2U) != 0 ? unsigned{kFlowOut} : 0U);
  }
  if (thread_duration_us) AppendField(fields, "tdur", std::to_string(*thread_duration_us));
  if (instruction_delta) AppendField(fields, "tidelta", std::to_string(*instruction_delta));
  if (instant_scope == kGlobalInstant || instant_scope == kProcessInstant)
    AppendField(fields, "s", instant_scope == kGlobalInstant ? R"("g")" : R"("p")");
  return true;
}

}  // namespace ludus::trace::perfetto
