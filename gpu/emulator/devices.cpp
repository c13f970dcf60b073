// The emulated machine, and errors.
#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <initializer_list>
#include <string_view>

#include "gpu/emulator/emulator.hpp"

namespace mullion::emulator {
namespace {

thread_local hipError_t last_error = hipSuccess;
thread_local int current_device = 0;
std::atomic<bool> is_started{false};

// The position of a variable's value among its choices, of which the first is the default.
int choice_of(const char* variable, std::initializer_list<std::string_view> choices) {
  const char* const value = std::getenv(variable);
  if (value == nullptr || *value == '\0') return 0;
  const auto* const found = std::find(choices.begin(), choices.end(), value);
  if (found != choices.end()) return static_cast<int>(found - choices.begin());
  std::fprintf(stderr, "mullion: %s is '%s', but must be one of", variable, value);
  for (const std::string_view choice : choices) std::fprintf(stderr, " %s", choice.data());
  std::fputs("\n", stderr);
  std::exit(EXIT_FAILURE);
}

// Of HIP_VISIBLE_DEVICES it knows only the value that hides all.
Machine read_machine() {
  is_started = true;
  const char* const seed = std::getenv("MULLION_EMULATOR_SEED");
  const char* const visible = std::getenv("HIP_VISIBLE_DEVICES");
  const bool hides_all = visible != nullptr && std::string_view{visible} == "-1";
  return {hides_all ? 0 : (choice_of("MULLION_EMULATOR_DEVICES", {"1", "2", "3", "4", "0"}) + 1) % 5,
          64U >> choice_of("MULLION_EMULATOR_WAVE", {"64", "32"}),
          static_cast<Interconnect>(choice_of("MULLION_EMULATOR_LINK", {"lines", "words", "none"})),
          seed != nullptr ? std::hash<std::string_view>{}(seed) : 0};
}

bool exists(int device) { return device >= 0 && device < machine().devices; }

}  // namespace

const Machine& machine() {
  static const Machine described = read_machine();
  return described;
}

hipError_t noted(hipError_t error) { return last_error = error; }

bool delivers_whole_lines() { return machine().interconnect == Interconnect::lines; }
bool sees_network_writes() { return delivers_whole_lines(); }
bool has_started() { return is_started; }
unsigned wave_size() { return machine().wave_size; }

std::uint64_t nanoseconds() {
  return static_cast<std::uint64_t>(std::chrono::steady_clock::now().time_since_epoch() / std::chrono::nanoseconds{1});
}

}  // namespace mullion::emulator

using namespace mullion::emulator;

const char* hipGetErrorString(hipError_t error) {
  constexpr std::array texts{"no error",
                             "invalid argument",
                             "out of memory",
                             "invalid launch configuration",
                             "no device",
                             "invalid device number",
                             "mapping failed",
                             "not ready",
                             "not allowed during a capture",
                             "the capture has failed"};
  return texts[error];
}

hipError_t hipGetLastError() { return std::exchange(last_error, hipSuccess); }

hipError_t hipGetDeviceCount(int* count) {
  *count = machine().devices;
  return *count > 0 ? hipSuccess : noted(hipErrorNoDevice);
}

hipError_t hipGetDevice(int* device) {
  *device = current_device;
  return exists(*device) ? hipSuccess : noted(hipErrorNoDevice);
}

hipError_t hipSetDevice(int device) {
  if (!exists(device)) return noted(hipErrorInvalidDevice);
  current_device = device;
  return hipSuccess;
}

hipError_t hipDeviceGetAttribute(int* value, hipDeviceAttribute_t attribute, int device) {
  *value = attribute == hipDeviceAttributeWarpSize ? static_cast<int>(wave_size()) : 1;
  return exists(device) ? hipSuccess : noted(hipErrorInvalidDevice);
}

hipError_t hipDeviceGetPCIBusId(char* text, int room, int device) {
  std::snprintf(text, static_cast<std::size_t>(room), "0000:e%d:00.0", device);
  return exists(device) ? hipSuccess : noted(hipErrorInvalidDevice);
}
