#pragma once

#include <mullion/buffer.hpp>
#include <mullion/count.hpp>
#include <mullion/detail/pending.hpp>
#include <mullion/dtype.hpp>
#include <mullion/region_key.hpp>
#include <mullion/region_options.hpp>
#include <mullion/team.hpp>

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <memory>
#include <span>
#include <string>
#include <string_view>

// The type-erased core behind the regions.
namespace mullion::detail {

/// Whether this thread has been found to be one that the program's level of MPI allows. The first call finds out.
/// With `thread_local`, nvcc refuses the attribute.
[[gnu::tls_model("initial-exec")]] extern __thread bool is_thread_admitted;

/// What inlined code sees of a region's state.
struct RegionBase : std::enable_shared_from_this<RegionBase> {
  std::atomic<bool> open{true};
  TeamState* team = nullptr;
  std::atomic<std::size_t> borrowers{0};  ///< operations under way
  std::atomic<unsigned> misses{0};        ///< tests that found nothing
};

/// One more handle, to a region that has one or is null.
inline std::shared_ptr<RegionBase> handle_to(RegionBase* region) {
  return region != nullptr ? region->shared_from_this() : nullptr;
}

struct ElementLayout {
  std::size_t size;
  std::size_t alignment;
};

template <class T>
inline constexpr ElementLayout layout_of{sizeof(T), alignof(T)};

/// The same bytes of every part of a region, as far as each part has them.
struct RegionView {
  static constexpr std::size_t to_the_end = std::numeric_limits<std::size_t>::max();

  std::shared_ptr<RegionBase> region;
  std::size_t begin = 0;
  std::size_t end = to_the_end;

  friend bool operator==(const RegionView&, const RegionView&) = default;
};

/// One rank's part of a view.
struct Part {
  std::shared_ptr<RegionBase> region;
  std::byte* address = nullptr;  ///< Null unless loads and stores reach it.
  std::size_t count = 0;
  std::size_t element_size = 1;
  std::size_t begin = 0;  ///< bytes into the rank's whole part
  int rank = 0;
  bool processor_atomics = false;  ///< as opposed to MPI's

  /// Whether loads and stores may touch these elements right now.
  [[nodiscard]] bool has_mapped(Count offset, std::size_t length) const {
    return address != nullptr && offset.value() < count && length <= count - offset.value() &&
           region->open.load(std::memory_order_relaxed);
  }

  /// Whether an operation on them needs nothing more.
  [[nodiscard]] bool reaches(Count offset, std::size_t length) const {
    return has_mapped(offset, length) && is_thread_admitted;
  }

  /// Whether the processor's atomics may touch this element right now.
  [[nodiscard]] bool reaches_atomically(Count offset) const { return processor_atomics && reaches(offset, 1); }
};

RegionView allocate_shared(const Team& team, Count count, ElementLayout element, Pages pages);
RegionView expose_bytes(const Team& team, std::span<std::byte> memory, ElementLayout element);
void close_region(const RegionView& view);

RegionView allocate_one_sided(const Team& team, Count count, ElementLayout element, Pages pages);
RegionKey key_of(const RegionView& view, DType type, std::size_t element_size);
Part open_key(const Team& team, const RegionKey& sealed, DType type, ElementLayout element);

std::uint64_t id_of(const RegionView& view);
RegionKind kind_of(const RegionView& view);
void check_kind(const RegionView& view, RegionKind kind);
std::string describe(const RegionView& view, DType type, std::size_t element_size);
std::span<std::byte> local_bytes(const RegionView& view);
Part part_of(const RegionView& view, int rank, std::size_t element_size);
Part part_from(const RegionView& view, const void* address, int rank, std::size_t element_size);
Part find_part(const Team& team, const void* address, int rank, ElementLayout element);
Part borrow_own_part(const RegionView& view, std::size_t element_size);  ///< valid only as long as `view`
RegionView narrow(const RegionView& view, Count offset, Count count, std::size_t element_size);
void check_layout(const RegionView& view, ElementLayout element);
void check_range(std::string_view what, const Part& part, Count offset, Count count);

/// How many parts there are, and one that none is smaller than.
struct Parts {
  int count;
  int smallest;
};
Parts parts_of(const RegionView& view);

bool is_broken(const Team& team);

}  // namespace mullion::detail
