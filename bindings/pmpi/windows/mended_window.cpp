#include "bindings/pmpi/windows/mended_window.hpp"

#include <mullion/detail/combine.hpp>

#include <algorithm>
#include <array>

#include "rma/mpi/datatype.hpp"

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

template <std::integral T>
T combined(Op::Kind op, T element, T operand) {
  using enum Op::Kind;
  switch (op) {
    case min: return combine<min>(element, operand);
    case max: return combine<max>(element, operand);
    case bit_and: return combine<bit_and>(element, operand);
    case bit_or: return combine<bit_or>(element, operand);
    case bit_xor: return combine<bit_xor>(element, operand);
    case logical_and: return combine<logical_and>(element, operand);
    case logical_or: return combine<logical_or>(element, operand);
    default: return combine<logical_xor>(element, operand);
  }
}

// Otherwise the call is a mistake, which is left for MPI to find.
bool do_match(const AccessBuffer& origin, const AccessBuffer& result, const AccessBuffer& target) {
  return origin.typed.bytes == target.typed.bytes &&
         (result.typed.bytes == 0 || result.typed.bytes >= target.typed.bytes);
}

// Where each element of that size lies.
std::vector<MPI_Aint> offsets_in(const TypedBytes& buffer, std::size_t size) {
  std::vector<MPI_Aint> offsets;
  const auto add_run = [&](TypeMap::Run run) {
    for (std::size_t done = 0; done < run.bytes; done += size)
      offsets.push_back(run.offset + static_cast<MPI_Aint>(done));
  };
  buffer.map != nullptr ? buffer.map->for_each_run(0, buffer.bytes, add_run) : add_run({0, 0, buffer.bytes});
  return offsets;
}

// Whether the elements lie in the part by MPI's own measure of their datatype, which spares flattening it.
bool fits_by_extent(const AccessTarget& target, const WindowPart& part) {
  MPI_Aint low = 0;
  MPI_Aint span = 0;
  MPI_Aint lower_bound = 0;
  MPI_Aint extent = 0;
  PMPI_Type_get_true_extent(target.datatype, &low, &span);
  if (target.count > 1) PMPI_Type_get_extent(target.datatype, &lower_bound, &extent);
  std::size_t bytes = 0;
  return low >= 0 && extent >= 0 && !__builtin_mul_overflow(target.count - 1, extent, &bytes) &&
         !__builtin_add_overflow(bytes, low + span, &bytes) && part.has(target.displacement, bytes);
}

}  // namespace

// Keeps the first failure of some calls, which the window's error handler has seen.
struct MendedWindow::FirstFailure {
  FirstFailure& operator<<(int next) {
    if (status == MPI_SUCCESS) status = next;
    return *this;
  }
  int status = MPI_SUCCESS;
};

bool MendedWindow::needs_guards(MPI_Win handle) {
  return is_old_open_mpi() && component_of(handle).starts_with("rdma");
}

MendedWindow::MendedWindow(MPI_Win handle, int rank, std::vector<WindowPart> parts, std::optional<WindowMemory> guards,
                           const Datatypes& datatypes, Monitor& monitor)
    : epochs(parts.size()),
      handle_(handle),
      rank_(rank),
      parts_(std::move(parts)),
      datatypes_(datatypes),
      memory_(std::move(guards)) {
  if (memory_) guards_.emplace(memory_->for_epochs, rank, static_cast<int>(parts_.size()), monitor);
}

bool MendedWindow::is_guarded(MPI_Datatype type) const {
  const TypeInfo* const known = guards_ ? datatypes_.find(type) : nullptr;
  return known != nullptr && (known->type == DType::int64 || known->type == DType::uint64);
}

[[gnu::noinline]] void MendedWindow::check(const AccessTarget& target) const {
  const auto& [rank, displacement, count, datatype] = target;  // NOLINT(misc-misplaced-const)
  if (at(rank) >= parts_.size() || count <= 0 || datatype == MPI_DATATYPE_NULL || datatype == MPI_Datatype{}) return;
  const WindowPart& part = parts_[at(rank)];
  const bool is_open = epochs.is_open_to(rank);
  if (is_open && (part.bytes == SIZE_MAX || fits_by_extent(target, part))) return;
  const AccessBuffer elements{datatypes_, {nullptr, count, datatype}};
  const AccessRange range{elements.typed, count, rank, displacement, part};
  if (!is_open) range.refuse_without_epoch();
}

// Open MPI's rdma component gets the logical operators wrong on 32 and 64 bits, and version 5.0 the bitwise ones on 64,
// when it updates the elements one by one. It does so for up to 32 in a row.
bool MendedWindow::is_wrong(Op::Kind op, const TypeInfo& type, const AccessBuffer& target) const {
  using enum Op::Kind;
  if (op == min || op == max) return is_pt2pt_ ? target.element == MPI_UNSIGNED_LONG : mpi_may_misorder(type.type);
  const bool is_integer = type.type >= DType::int8 && type.type <= DType::uint64 && !type.is_fortran_logical;
  if (!is_rdma_ || !is_integer || (target.typed.map == nullptr && target.typed.bytes > 32 * type.size)) return false;
  if (op >= logical_and && op <= logical_xor) return type.size >= 4;
  return op >= bit_and && op <= bit_xor && type.size == 8 && !is_old_open_mpi();
}

// Returns once this rank's atomics on those elements have taken effect.
int MendedWindow::complete(const AccessTarget& target) const {
  return epochs.holds_lock(target.rank) ? PMPI_Win_flush(target.rank, handle_) : read_by_request(target);
}

int MendedWindow::read_by_request(const AccessTarget& target) const {
  const AccessBuffer elements{datatypes_, {nullptr, target.count, target.datatype}};
  std::vector<std::byte> ignored(elements.typed.bytes);
  const auto count = static_cast<int>(ignored.size() / datatypes_.find(elements.element)->size);
  MPI_Request request = MPI_REQUEST_NULL;
  const int status = PMPI_Rget_accumulate(ignored.data(), 0, elements.element, ignored.data(), count, elements.element,
                                          target.rank, target.displacement, static_cast<int>(target.count),
                                          target.datatype, MPI_NO_OP, handle_, &request);
  return status == MPI_SUCCESS ? PMPI_Wait(&request, MPI_STATUS_IGNORE) : status;
}

[[gnu::noinline]] std::optional<int> MendedWindow::compare_and_swap(const void* origin, const void* expected,
                                                                    void* result, const AccessTarget& target) {
  if (Bypass::is_on() || !is_guarded(target.datatype) || at(target.rank) >= parts_.size()) return std::nullopt;
  const Bypass bypass;
  return can_complete(target.rank) ? std::optional{swap(origin, expected, result, target)} : std::nullopt;
}

int MendedWindow::swap(const void* origin, const void* expected, void* result, const AccessTarget& target) {
  const auto& [rank, displacement, count, type] = target;  // NOLINT(misc-misplaced-const)
  if (!is_guarded(type)) return PMPI_Compare_and_swap(origin, expected, result, type, rank, displacement, handle_);
  const auto held = guards_->accumulation_on(rank);
  std::uint64_t seen = 0;
  FirstFailure calls;
  calls << PMPI_Fetch_and_op(origin, &seen, type, rank, displacement, MPI_NO_OP, handle_) << complete(target);
  if (calls.status == MPI_SUCCESS && std::memcmp(&seen, expected, sizeof seen) == 0)
    calls << PMPI_Accumulate(origin, 1, type, rank, displacement, 1, type, MPI_REPLACE, handle_) << complete(target);
  std::memcpy(result, &seen, sizeof seen);
  return calls.status;
}

[[gnu::noinline]] std::optional<int> MendedWindow::accumulate(const AccessCall& call) {
  if (Bypass::is_on() || at(call.target.rank) >= parts_.size()) return std::nullopt;
  const AccessBuffer target{datatypes_, {nullptr, call.target.count, call.target.datatype}};
  const TypeInfo* const known = datatypes_.find(target.element);
  if (known == nullptr || target.typed.bytes == 0) return std::nullopt;
  const Bypass bypass;
  if (const std::optional<Op::Kind> op = TypeInfo::kind_of(call.op); op && is_wrong(*op, *known, target)) {
    if (is_pt2pt_) return pass_on_renamed(call, target);
    if (!can_complete(call.target.rank)) return std::nullopt;
    const std::optional<int> status = known->size == 1   ? update_by_swaps<std::uint8_t>(call, *op, target)
                                      : known->size == 2 ? update_by_swaps<std::uint16_t>(call, *op, target)
                                      : known->size == 4 ? update_by_swaps<std::uint32_t>(call, *op, target)
                                                         : update_by_swaps<std::uint64_t>(call, *op, target);
    if (status) return status;
  }
  // MPI does not promise that different operators are atomic with each other, but under locks programs count on it.
  if (!epochs.holds_lock(call.target.rank) || !is_guarded(target.element)) return std::nullopt;
  const auto held = guards_->accumulation_on(call.target.rank);
  return (FirstFailure{} << pass_on(call) << complete(call.target)).status;
}

// Only for a single element, or for Open MPI 4, which has no large counts.
int MendedWindow::pass_on(const AccessCall& call) const {
  const auto& [origin, result, target, op] = call;         // NOLINT(misc-misplaced-const)
  const auto& [rank, displacement, count, type] = target;  // NOLINT(misc-misplaced-const)
  if (result.count == 0) {
    return PMPI_Accumulate(origin.address, static_cast<int>(origin.count), origin.datatype, rank, displacement,
                           static_cast<int>(count), type, op, handle_);
  }
  return PMPI_Get_accumulate(origin.address, static_cast<int>(origin.count), origin.datatype,
                             const_cast<void*>(result.address), static_cast<int>(result.count), result.datatype, rank,
                             displacement, static_cast<int>(count), type, op, handle_);
}

// Under a lock the call may have been one with a request, which must be complete.
std::optional<int> MendedWindow::pass_on_renamed(AccessCall call, const AccessBuffer& target) const {
  static_assert(sizeof(unsigned long) == sizeof(std::uint64_t));
  const AccessBuffer origin{datatypes_, call.origin};
  const AccessBuffer result{datatypes_, call.result};
  if (!do_match(origin, result, target)) return std::nullopt;
  const auto is_plain = [](MPI_Count count, MPI_Datatype type) { return count == 0 || type == MPI_UNSIGNED_LONG; };
  FirstFailure calls;
  if (is_plain(call.origin.count, call.origin.datatype) && is_plain(call.result.count, call.result.datatype) &&
      is_plain(call.target.count, call.target.datatype)) {
    call.origin.datatype = call.result.datatype = call.target.datatype = MPI_UINT64_T;
    calls << pass_on(call);
  } else {
    const std::array offsets{offsets_in(origin.typed, sizeof(std::uint64_t)),
                             offsets_in(result.typed, sizeof(std::uint64_t)),
                             offsets_in(target.typed, sizeof(std::uint64_t))};
    in_pieces(offsets.back().size(), most_indices_in_a_call, [&](std::size_t done, int count) {
      const auto piece_of = [&](std::span<const MPI_Aint> all) {
        return all.empty() ? Datatype{} : Datatype::of_offsets(all.subspan(done, at(count)), MPI_UINT64_T);
      };
      const std::array types{piece_of(offsets[0]), piece_of(offsets[1]), piece_of(offsets[2])};
      calls << pass_on({{call.origin.address, 1, types[0].get()},
                        {call.result.address, offsets[1].empty() ? 0 : 1, types[1].get()},
                        {call.target.rank, call.target.displacement, 1, types[2].get()},
                        call.op});
    });
  }
  if (epochs.holds_lock(call.target.rank)) calls << complete(call.target);
  return calls.status;
}

// For an element that no compare-and-swap can name. `first` gets what it held. MPI orders two numbers rightly if their
// top bits are the same, and otherwise the operand replaces the element. If another rank came in between and its number
// was lost, that is the next operand.
template <class Unsigned>
int MendedWindow::order_by_exchanges(const AccessCall& call, Op::Kind op, MPI_Datatype type, MPI_Aint offset,
                                     Unsigned operand, Unsigned& first) {
  using Signed = std::make_signed_t<Unsigned>;
  const auto as_signed = [](Unsigned number) { return static_cast<Signed>(number); };
  const Datatype element = Datatype::of_offsets(std::array{offset}, type);
  const AccessTarget target{call.target.rank, call.target.displacement, 1, element.get()};
  FirstFailure calls;
  const auto apply = [&](MPI_Op how, Unsigned* found) {
    calls << pass_on({{&operand, 1, type}, {found, found != nullptr ? 1 : 0, type}, target, how}) << complete(target);
  };
  if (guards_) {  // That MPI cannot both change and fetch such an element.
    const auto held = guards_->accumulation_on(target.rank);
    apply(MPI_NO_OP, &first);
    if (combined(op, first, operand) != first) apply(MPI_REPLACE, nullptr);
    return calls.status;
  }
  apply(MPI_NO_OP, &first);
  Unsigned later = 0;
  Unsigned* found = &first;
  for (Unsigned left = first; combined(op, left, operand) != left && calls.status == MPI_SUCCESS; found = &later) {
    const bool replaces = (as_signed(left) < 0) != (as_signed(operand) < 0);
    apply(replaces ? MPI_REPLACE : call.op, found);
    left = replaces ? operand : static_cast<Unsigned>(combined(op, as_signed(*found), as_signed(operand)));
    operand = combined(op, *found, operand);
  }
  return calls.status;
}

// A compare-and-swap can name only an element that lies at a whole displacement.
template <class Unsigned>
std::optional<int> MendedWindow::update_by_swaps(const AccessCall& call, Op::Kind op, const AccessBuffer& target) {
  const AccessBuffer origin{datatypes_, call.origin};
  const AccessBuffer result{datatypes_, call.result};
  const std::size_t bytes = target.typed.bytes;
  if (!do_match(origin, result, target)) return std::nullopt;
  const int rank = call.target.rank;
  const auto unit = static_cast<MPI_Aint>(parts_[at(rank)].unit);
  const std::vector<MPI_Aint> offsets = offsets_in(target.typed, sizeof(Unsigned));
  const auto is_whole = [unit](MPI_Aint offset) { return offset % unit == 0; };
  const bool can_exchange =
      (op == Op::Kind::min || op == Op::Kind::max) && (guards_ || !is_rdma_ || !is_old_open_mpi());
  if (!can_exchange && !std::ranges::all_of(offsets, is_whole)) return std::nullopt;

  std::vector<Unsigned> operands(offsets.size());
  std::vector<Unsigned> seen(offsets.size());
  std::vector<Unsigned> expected(offsets.size());
  std::vector<Unsigned> desired(offsets.size());
  copy_typed({reinterpret_cast<std::byte*>(operands.data()), bytes}, origin.typed);
  const auto place_of = [&](std::size_t i) { return call.target.displacement + offsets[i] / unit; };
  std::vector<std::size_t> open;
  FirstFailure calls;
  for (std::size_t i = 0; i < offsets.size(); ++i) {
    if (is_whole(offsets[i])) {
      open.push_back(i);
      calls << PMPI_Fetch_and_op(&operands[i], &seen[i], target.element, rank, place_of(i), MPI_NO_OP, handle_);
    } else {
      calls << order_by_exchanges(call, op, target.element, offsets[i], operands[i], seen[i]);
    }
  }
  for (bool has_swapped = false; !open.empty() && (calls << complete(call.target)).status == MPI_SUCCESS;
       has_swapped = true) {
    std::erase_if(open, [&](std::size_t i) {
      return (has_swapped && seen[i] == expected[i]) || combined(op, seen[i], operands[i]) == seen[i];
    });
    for (const std::size_t i : open) {
      expected[i] = seen[i];
      desired[i] = combined(op, seen[i], operands[i]);
      calls << swap(&desired[i], &expected[i], &seen[i], {rank, place_of(i), 1, target.element});
    }
  }
  if (result.typed.bytes > 0) copy_typed(result.typed, {reinterpret_cast<std::byte*>(seen.data()), bytes});
  return calls.status;
}

}  // namespace mullion::detail
