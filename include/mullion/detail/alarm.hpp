#pragma once

#include <cstdint>

// How kernels and the host tell each other that a team is broken.
namespace mullion::detail {

/// What went wrong in a kernel.
struct Fault {
  enum class Kind : std::uint8_t {
    timeout,
    mismatch,      ///< `found` and `allowed` are headers
    no_such_rank,  ///< `allowed` is the team's size
    foreign_region,
    out_of_reach,
    out_of_range,     ///< `count` elements from `found`, of `allowed`
    flags_elsewhere,  ///< `found` is the flags' rank
    step_too_long,    ///< `found` elements, of `allowed`
    bad_step,
    bad_operator,
    bad_launch,  ///< `found` threads, in block `count` of `allowed`
    overlap,     ///< of two calls, one of which is in a graph
  };

  Kind kind = Kind::timeout;
  int peer = -1;
  std::uint64_t found = 0;
  std::uint64_t allowed = 0;
  std::uint64_t count = 0;
};

/// In pinned memory.
struct Alarm {
  static constexpr int anybody = -1;
  static constexpr int nobody = -2;

  std::uint32_t stop = 0;    ///< Set by either side. Every spin watches it.
  std::uint32_t raised = 0;  ///< Set by a kernel, once the rest is there.
  int awaited = nobody;      ///< for whom a kernel has been waiting long
  std::uint64_t call = 0;
  Fault fault{};
};

/// A kernel's way to the alarm.
struct Vigil {
  /// In place of a call's number.
  static constexpr std::uint64_t own_kernel = 0;
  static constexpr std::uint64_t message = ~std::uint64_t{0};

  Alarm* alarm = nullptr;
  std::uint32_t* failed = nullptr;  ///< In device memory. Whoever sets it may raise the alarm.
  std::uint64_t timeout = 0;        ///< in ticks of the device's clock; 0 for none
  std::uint64_t long_wait = 0;      ///< likewise
  std::uint64_t call = own_kernel;
};

}  // namespace mullion::detail
