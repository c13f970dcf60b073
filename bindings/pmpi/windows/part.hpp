#pragma once

#include <string_view>

#include "bindings/pmpi/windows/operands.hpp"

namespace mullion::detail {

/// One rank's part of a window.
struct WindowPart {
  /// Whether it has `length` bytes from that displacement on.
  [[nodiscard]] bool has(MPI_Aint displacement, std::size_t length) const {
    std::size_t offset = 0;
    return !__builtin_mul_overflow(displacement, unit, &offset) && offset <= bytes && length <= bytes - offset;
  }

  std::byte* base = nullptr;  ///< null unless this process maps it
  std::size_t bytes = 0;
  std::size_t unit = 1;
};

/// What an access spans of a part, from its lowest byte to its highest.
class AccessRange {
 public:
  /// A WindowMistake if it does not lie within the part. `target` has `count` elements, and no address.
  AccessRange(const TypedBytes& target, MPI_Count count, int rank, MPI_Aint displacement, const WindowPart& part)
      : rank_(rank), displacement_(displacement), bytes_(target.bytes) {
    const bool overflows = __builtin_mul_overflow(displacement, part.unit, &origin_);
    first_ = origin_;
    if (target.map != nullptr) measure(*target.map, count);
    if (bytes_ > 0 && (overflows || first_ > part.bytes || bytes_ > part.bytes - first_)) refuse_range(part);
  }

  /// The offset in the part to which the datatype's own are relative.
  [[nodiscard]] std::ptrdiff_t origin() const { return static_cast<std::ptrdiff_t>(origin_); }

  /// A WindowMistake that names the range.
  [[noreturn]] void refuse_without_epoch() const;

 private:
  void measure(const TypeMap& map, MPI_Count count);
  [[noreturn]] void refuse(int error_class, std::string_view cause) const;
  [[noreturn]] void refuse_range(const WindowPart& part) const;

  int rank_;
  MPI_Aint displacement_;
  std::size_t bytes_;
  std::size_t origin_ = 0;
  std::size_t first_ = 0;
};

}  // namespace mullion::detail
