#pragma once

#include <mullion/dtype.hpp>

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>

namespace mullion::detail {

/// What a send and its receive must agree on.
struct Label {
  std::uint64_t bytes = 0;
  DType type = DType::byte;

  friend bool operator==(const Label&, const Label&) = default;
};

/// Some bytes of a message, with the label of the whole.
struct Packet {
  Label label;
  std::span<const std::byte> bytes;
  std::size_t detached_bytes = 0;  ///< in place of those, for Inlet::fetch()
};

/// The sending end of a pipe, which carries packets to one peer in order. Nothing here waits.
class Outlet {
 public:
  Outlet() = default;
  Outlet(const Outlet&) = delete;
  Outlet& operator=(const Outlet&) = delete;
  virtual ~Outlet() = default;

  /// Copies and sends the first bytes of `packet`, and returns how many. Empty if there is no room now.
  virtual std::optional<std::size_t> offer(const Packet& packet) = 0;

  /// Whether it gives what it is offered to MPI, and so takes device memory if MPI does.
  [[nodiscard]] virtual bool goes_by_mpi() const { return false; }

  /// Whether what was sent will arrive without more help from this rank.
  virtual bool is_clear() { return true; }
};

/// The receiving end.
class Inlet {
 public:
  Inlet() = default;
  Inlet(const Inlet&) = delete;
  Inlet& operator=(const Inlet&) = delete;
  virtual ~Inlet() = default;

  virtual std::optional<Packet> peek() = 0;

  /// Has MPI write that packet's detached bytes. True once it has; until then it is called again, alike.
  virtual bool fetch(std::span<std::byte> /*into*/) { return true; }

  /// Is done with the packet that peek() gave.
  virtual void release() = 0;
};

}  // namespace mullion::detail
