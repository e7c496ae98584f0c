#include "libtrace/record/counters/native_events.hpp"

#include <perfmon/pfmlib.h>
#include <strings.h>

#include <algorithm>
#include <cstdlib>

#include <fmt/format.h>

#include "libtrace/base/error.hpp"
#include "libtrace/io/shared_library.hpp"

namespace ludus::trace {
namespace {

// pfm_perf_encode_arg_t. libpfm4's header for it brings its own copy of the kernel's, which clashes with the real one.
struct EncodeRequest {
  perf_event_attr* attr;
  char** full_name = nullptr;
  std::size_t size = sizeof(EncodeRequest);
  int index = 0;
  int cpu = 0;
  int flags = 0;
  int padding = 0;
};

// Its tables take longer to load than all the rest of a short recording, so the generic names do without it.
struct PfmLibrary {
  SharedLibrary library{"libpfm.so.4", "libpfm4"};
  LUDUS_LOAD_FUNCTION(library, pfm_initialize);
  LUDUS_LOAD_FUNCTION(library, pfm_strerror);
  LUDUS_LOAD_FUNCTION(library, pfm_get_pmu_info);
  LUDUS_LOAD_FUNCTION(library, pfm_get_event_next);
  LUDUS_LOAD_FUNCTION(library, pfm_get_event_info);
  LUDUS_LOAD_FUNCTION(library, pfm_get_os_event_encoding);
  int status = pfm_initialize();
};

const PfmLibrary& Pfm() {
  static const PfmLibrary pfm;
  if (pfm.status != PFM_SUCCESS) throw Error(fmt::format("libpfm4 cannot start: {}", pfm.pfm_strerror(pfm.status)));
  return pfm;
}

// The models of core that libpfm4 knows, present or not.
std::vector<pfm_pmu_info_t> CoreModels() {
  std::vector<pfm_pmu_info_t> models;
  for (int model = PFM_PMU_NONE; model < PFM_PMU_MAX; ++model) {
    pfm_pmu_info_t pmu{};
    pmu.size = sizeof pmu;
    if (Pfm().pfm_get_pmu_info(static_cast<pfm_pmu_t>(model), &pmu) == PFM_SUCCESS && pmu.type == PFM_PMU_TYPE_CORE)
      models.push_back(pmu);
  }
  return models;
}

template <class Visit>
void ForEachNativeEvent(Visit visit) {
  for (const pfm_pmu_info_t& pmu : CoreModels()) {
    for (int index = pmu.first_event; index != -1; index = Pfm().pfm_get_event_next(index)) {
      pfm_event_info_t event{};
      event.size = sizeof event;
      if (Pfm().pfm_get_event_info(index, PFM_OS_NONE, &event) == PFM_SUCCESS) visit(pmu, event);
    }
  }
}

// `format` says where the value goes, as in "config:0-7,32-35". False if it does not fit there.
bool SetField(std::string_view format, std::uint64_t value, perf_event_attr& attr) {
  const std::string_view word = format.substr(0, format.find(':'));
  if (word == format || (word != "config" && word != "config1" && word != "config2")) return false;
  auto& config = word == "config" ? attr.config : word == "config1" ? attr.config1 : attr.config2;
  for (const int bit : NumbersOfList(format.substr(word.size() + 1))) {
    if (bit >= 64) return false;
    config = (config & ~(1ULL << bit)) | (value & 1U) << bit;
    value >>= 1U;
  }
  return value == 0;
}

// A term is a field with a value, which is 1 if none is given, or the name of an event that stands for more terms.
bool AddTerms(std::string_view pmu, std::string_view terms, bool takes_names, PerfKernel& kernel,
              perf_event_attr& attr) {
  for (std::size_t start = 0, end = 0; start <= terms.size(); start = end + 1) {
    end = std::min(terms.find(',', start), terms.size());
    const std::string term(terms.substr(start, end - start));
    const std::string field = term.substr(0, term.find('='));
    if (const auto meaning = takes_names ? kernel.PmuFile(pmu, "events/" + term) : std::nullopt) {
      if (!AddTerms(pmu, *meaning, false, kernel, attr)) return false;
      continue;
    }
    const std::string number = field == term ? "1" : term.substr(field.size() + 1);
    char* after = nullptr;
    const std::uint64_t value = std::strtoull(number.c_str(), &after, number.starts_with("0x") ? 16 : 10);
    const std::string format = kernel.PmuFile(pmu, "format/" + field).value_or(field + ":0-63");
    if (number.empty() || *after != '\0' || !SetField(format, value, attr)) return false;
  }
  return true;
}

}  // namespace

PfmEncoding EncodeWithPfm(const std::string& name) {
  PfmEncoding encoding;
  encoding.attr.size = sizeof encoding.attr;
  EncodeRequest request{&encoding.attr};
  const int status =
      Pfm().pfm_get_os_event_encoding(name.c_str(), PFM_PLM0 | PFM_PLM3, PFM_OS_PERF_EVENT_EXT, &request);
  if (status != PFM_SUCCESS) encoding.refusal = Pfm().pfm_strerror(status);
  encoding.unknown_name = status == PFM_ERR_NOTFOUND;
  return encoding;
}

std::vector<perf_event_attr> EncodeForEachModel(const std::string& name) {
  std::vector<perf_event_attr> encodings;
  for (const pfm_pmu_info_t& pmu : CoreModels()) {
    if (pmu.is_present == 0) continue;
    const PfmEncoding encoding = EncodeWithPfm(fmt::format("{}::{}", pmu.name, name));
    if (encoding.refusal == nullptr) encodings.push_back(encoding.attr);
  }
  return encodings;
}

bool SomeProcessorHas(std::string name) {
  if (const std::size_t model_end = name.find("::"); model_end != std::string::npos) name.erase(0, model_end + 2);
  name = name.substr(0, name.find_first_of(":."));
  bool found = false;
  ForEachNativeEvent([&](const pfm_pmu_info_t&, const pfm_event_info_t& event) {
    found = found || strcasecmp(event.name, name.c_str()) == 0;
  });
  return found;
}

void ListNativeEvents(std::vector<EventListing>& events) {
  ForEachNativeEvent([&](const pfm_pmu_info_t& pmu, const pfm_event_info_t& event) {
    if (pmu.is_present != 0) events.push_back({event.name, pmu.name, event.desc});
  });
}

std::optional<perf_event_attr> EncodeTerms(std::string_view pmu, std::string_view terms, PerfKernel& kernel) {
  const std::optional<std::string> type = kernel.PmuFile(pmu, "type");
  perf_event_attr attr{};
  if (!type || !AddTerms(pmu, terms, true, kernel, attr)) return std::nullopt;
  attr.type = static_cast<std::uint32_t>(std::strtoul(type->c_str(), nullptr, 10));
  return attr;
}

}  // namespace ludus::trace
