#pragma once

#include <hip/hip_runtime.h>

#include <cstdint>
#include <functional>

// What the emulator's parts need of each other.
namespace mullion::emulator {

/// What joins the devices of different processes.
enum class Interconnect : std::uint8_t { lines, words, none };

struct Machine {
  int devices;
  unsigned wave_size;
  Interconnect interconnect;
  std::uint64_t seed;
};

/// As the environment describes it.
const Machine& machine();

/// Keeps a failure for hipGetLastError().
hipError_t noted(hipError_t error);

void enqueue(hipStream_t stream, std::function<void()> work);

/// Takes the work, if the stream is being captured.
bool capture(hipStream_t stream, std::function<void()>& work);

/// For a call that allocates, frees or waits. If a capture forbids that, it fails too.
hipError_t check_captures();

/// Device memory faults on every access, unless one of these exists.
class OpenMemory {
 public:
  OpenMemory();
  OpenMemory(const OpenMemory&) = delete;
  OpenMemory& operator=(const OpenMemory&) = delete;
  ~OpenMemory();
};

}  // namespace mullion::emulator
