#include "bindings/pmpi/windows/mended_window.hpp"

#include <algorithm>
#include <numeric>

#include "rma/mpi/window.hpp"

namespace mullion::detail {
namespace {

// Open MPI 4 and 5 compare unsigned numbers of 32 and 64 bits as signed, and MPICH before version 5 all of them.
bool mpi_may_misorder(DType type) {
#if MPICH_NUMVERSION >= 50000000
  constexpr bool is_cured = true;
#else
  constexpr bool is_cured = false;
#endif
  return !is_cured && type >= (is_open_mpi() ? DType::uint32 : DType::uint8) && type <= DType::uint64;
}

// Keeps the first failure of some calls, which the window's error handler has seen.
struct FirstFailure {
  FirstFailure& operator<<(int next) {
    if (status == MPI_SUCCESS) status = next;
    return *this;
  }
  int status = MPI_SUCCESS;
};

}  // namespace

bool MendedWindow::needs_guards(MPI_Win handle) {
  return is_old_open_mpi() && component_of(handle).starts_with("rdma");
}

MendedWindow::MendedWindow(MPI_Win handle, int rank, std::vector<MPI_Aint> units, std::optional<WindowMemory> guards,
                           const Datatypes& datatypes, Monitor& monitor)
    : handle_(handle), rank_(rank), units_(std::move(units)), datatypes_(datatypes), memory_(std::move(guards)) {
  if (memory_) guards_.emplace(memory_->for_epochs, rank, static_cast<int>(units_.size()), monitor);
}

bool MendedWindow::is_guarded(MPI_Datatype type) const {
  const TypeInfo* const known = guards_ ? datatypes_.find(type) : nullptr;
  return known != nullptr && (known->type == DType::int64 || known->type == DType::uint64);
}

[[gnu::noinline]] std::optional<int> MendedWindow::compare_and_swap(const void* origin, const void* expected,
                                                                    void* result, MPI_Datatype type, int rank,
                                                                    MPI_Aint displacement) {
  if (!guards_ || !is_guarded(type) || locks_ == 0 || at(rank) >= units_.size()) return std::nullopt;
  const Bypass bypass;
  const auto held = guards_->accumulation_on(rank);
  std::uint64_t seen = 0;
  FirstFailure calls;
  calls << PMPI_Fetch_and_op(origin, &seen, type, rank, displacement, MPI_NO_OP, handle_)
        << PMPI_Win_flush(rank, handle_);
  if (calls.status == MPI_SUCCESS && std::memcmp(&seen, expected, sizeof seen) == 0)
    calls << PMPI_Accumulate(origin, 1, type, rank, displacement, 1, type, MPI_REPLACE, handle_)
          << PMPI_Win_flush(rank, handle_);
  std::memcpy(result, &seen, sizeof seen);
  return calls.status;
}

[[gnu::noinline]] std::optional<int> MendedWindow::mend(const AccumulateCall& call) {
  const AccessBuffer target{datatypes_, call.target};
  const TypeInfo* const known = datatypes_.find(target.element);
  if (known == nullptr || target.typed.bytes == 0) return std::nullopt;
  const Bypass bypass;
  if ((call.op == MPI_MIN || call.op == MPI_MAX) && mpi_may_misorder(known->type)) {
    const std::optional<int> status = known->size == 1   ? order_by_swaps<std::uint8_t>(call, target)
                                      : known->size == 2 ? order_by_swaps<std::uint16_t>(call, target)
                                      : known->size == 4 ? order_by_swaps<std::uint32_t>(call, target)
                                                         : order_by_swaps<std::uint64_t>(call, target);
    if (status) return status;
  }
  if (!guards_ || !is_guarded(target.element)) return std::nullopt;

  // NOLINTNEXTLINE(misc-misplaced-const)
  const auto& [origin, result, layout, rank, displacement, op] = call;  // Open MPI 4 has no large counts.
  const auto held = guards_->accumulation_on(rank);
  FirstFailure calls;
  calls << (result.count == 0
                ? PMPI_Accumulate(origin.address, static_cast<int>(origin.count), origin.datatype, rank, displacement,
                                  static_cast<int>(layout.count), layout.datatype, op, handle_)
                : PMPI_Get_accumulate(origin.address, static_cast<int>(origin.count), origin.datatype,
                                      const_cast<void*>(result.address), static_cast<int>(result.count),
                                      result.datatype, rank, displacement, static_cast<int>(layout.count),
                                      layout.datatype, op, handle_));
  return (calls << PMPI_Win_flush(rank, handle_)).status;
}

// A compare-and-swap can name only an element that lies at a whole displacement.
template <class Unsigned>
std::optional<int> MendedWindow::order_by_swaps(const AccumulateCall& call, const AccessBuffer& target) {
  const AccessBuffer origin{datatypes_, call.origin};
  const AccessBuffer result{datatypes_, call.result};
  const std::size_t bytes = target.typed.bytes;
  if (origin.typed.bytes != bytes || (result.typed.bytes > 0 && result.typed.bytes < bytes)) return std::nullopt;
  const MPI_Aint unit = units_[at(call.rank)];
  std::vector<MPI_Aint> offsets;
  const auto add_run = [&](TypeMap::Run run) {
    for (std::size_t done = 0; done < run.bytes; done += sizeof(Unsigned))
      offsets.push_back(run.offset + static_cast<MPI_Aint>(done));
  };
  target.typed.map != nullptr ? target.typed.map->for_each_run(0, bytes, add_run) : add_run({0, 0, bytes});
  if (std::ranges::any_of(offsets, [unit](MPI_Aint offset) { return offset % unit != 0; })) return std::nullopt;

  std::vector<Unsigned> operands(offsets.size());
  std::vector<Unsigned> seen(offsets.size());
  std::vector<Unsigned> expected(offsets.size());
  copy_typed({reinterpret_cast<std::byte*>(operands.data()), bytes}, origin.typed);
  const auto place_of = [&](std::size_t i) { return call.displacement + offsets[i] / unit; };
  std::vector<std::size_t> open(offsets.size());
  std::iota(open.begin(), open.end(), 0);
  FirstFailure calls;
  for (const std::size_t i : open)
    calls << PMPI_Fetch_and_op(&operands[i], &seen[i], target.element, call.rank, place_of(i), MPI_NO_OP, handle_);
  for (bool has_swapped = false; !open.empty() && (calls << PMPI_Win_flush(call.rank, handle_)).status == MPI_SUCCESS;
       has_swapped = true) {
    std::erase_if(open, [&](std::size_t i) {
      return (has_swapped && seen[i] == expected[i]) ||
             (call.op == MPI_MIN ? seen[i] <= operands[i] : seen[i] >= operands[i]);
    });
    for (const std::size_t i : open) {
      expected[i] = seen[i];
      const std::optional<int> guarded =
          compare_and_swap(&operands[i], &expected[i], &seen[i], target.element, call.rank, place_of(i));
      calls << (guarded ? *guarded
                        : PMPI_Compare_and_swap(&operands[i], &expected[i], &seen[i], target.element, call.rank,
                                                place_of(i), handle_));
    }
  }
  if (result.typed.bytes > 0) copy_typed(result.typed, {reinterpret_cast<std::byte*>(seen.data()), bytes});
  return calls.status;
}

}  // namespace mullion::detail
