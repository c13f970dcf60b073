// The libFuzzer target. FUZZ_SUBJECT says what its input is: settings, tuning or keys. ci/fuzz runs it.
#include <mullion/mullion.hpp>

#include <cstdlib>

#include "lib/settings/settings.hpp"
#include "lib/text.hpp"
#include "test/fuzz/tuning.hpp"

namespace mullion::test {
namespace {

void require(bool condition, const char* what) {
  if (!condition) throw std::logic_error{what};
}

// Lines of NAME=value, as an environment. What is accepted must print as something that reads back the same.
void try_settings(const std::string& input) {
  const std::vector<std::string_view> variables = detail::split(input, "\n");
  detail::near_misses(variables);
  passes_or_is_refused("MULLION_", [&] {
    const detail::AllSettings settings = detail::read_settings({}, variables);
    const auto printed = detail::settings_as_text(settings);
    std::vector<std::optional<detail::SettingValue>> own_values;
    own_values.reserve(printed.size());
    for (const auto& value : printed)
      own_values.push_back(value ? std::optional{detail::SettingValue{0, *value}} : std::nullopt);
    detail::AllSettings own = settings;
    detail::AllSettings others;
    detail::complete_settings(own, 0, own_values);
    detail::complete_settings(others, 1, own_values);
    require(detail::settings_as_text(own) == detail::settings_as_text(others), "another rank reads it differently");
  });
}

// The input changes or replaces a real key. Only the real one may open, and then to the right memory.
void try_key(std::span<const std::uint8_t> input) {
  static const Team team = [] {
    MPI_Init(nullptr, nullptr);
    return Team{MPI_COMM_SELF};
  }();
  const OneSidedRegion<int> region{team, 1 + input.size() % 100};
  region.local().back() = 7;
  RegionKey key = region.key();
  const std::span bytes = std::as_writable_bytes(std::span{key.words});
  const bool replaces = input.size() > bytes.size();
  for (std::size_t i = 0; i < std::min(input.size(), bytes.size()); ++i) {
    bytes[i] = std::byte{input[i]} ^ (replaces ? std::byte{} : bytes[i]);
  }
  try {
    const Remote<int> remote{team, key};
    require(key == region.key() && remote.get(remote.size() - 1) == 7, "a garbled key opened");
  } catch (const Error& error) {
    require(key != region.key() && error.code() == ErrorCode::invalid_argument, error.what());
  }
}

}  // namespace
}  // namespace mullion::test

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace mullion::test;
  static const char* const variable = std::getenv("FUZZ_SUBJECT");
  const std::string_view subject = variable != nullptr ? variable : "";
  if (subject == "settings") {
    try_settings({data, data + size});
  } else if (subject == "keys") {
    try_key({data, size});
  } else {
    try_tuning({data, data + size});
    try_tuning_file({data, data + size});
  }
  return 0;
}
