#include "rma/symmetric/symmetric_memory.hpp"

#include <algorithm>

#include "lib/kernels/kernels.hpp"
#include "lib/kernels/scalar.hpp"
#include "rma/memory/region_state.hpp"
#include "rma/team/agreement.hpp"
#include "rma/team/team_window.hpp"

namespace mullion::detail {
namespace {

bool lies_within(std::span<const std::byte> inner, std::span<const std::byte> outer) {
  return offset_in(outer, inner).has_value();
}

bool lies_within_any(std::span<const std::byte> inner, const std::vector<std::span<std::byte>>& all) {
  return std::ranges::any_of(all, [&](std::span<std::byte> outer) { return lies_within(inner, outer); });
}

// From the lowest byte of the elements to their highest.
std::span<const std::byte> reach_of(Strided elements, std::size_t count, std::size_t element_size) {
  std::size_t bytes = 0;
  if (__builtin_mul_overflow(count - 1, std::abs(elements.step), &bytes) || bytes > largest_size)
    fail(ErrorCode::out_of_range, count, " elements that are ", elements.step, " bytes apart fit no memory");
  return {elements[elements.step < 0 ? count - 1 : 0], bytes + element_size};
}

template <class Word>
void update_mapped(std::byte* word, const WordOperation& operation) {
  const Exchanged<Word> outcome =
      update_element(*reinterpret_cast<Word*>(word), operation.op, load_at<Word>(operation.operand, 0),
                     load_at<Word>(operation.expected, 0));
  if (operation.result != nullptr) store_at(operation.result, 0, outcome.seen);
}

template <class Word>
void update_word(const Part& part, const WordOperation& operation, Mode mode) {
  const auto& [op, word, operand, expected, result] = operation;
  Exchanged<Word> swap;
  const bool swaps = op == AtomicOp::compare_exchange;
  std::byte* const seen = swaps ? reinterpret_cast<std::byte*>(&swap) : result;
  update(part,
         {op,
          dtype_of<Word>,
          0,
          {LocalInput::Kind::value, operand, 1},
          {LocalInput::Kind::value, expected, 1},
          seen != nullptr ? LocalOutput{LocalOutput::Kind::buffer, seen, 1} : LocalOutput{}},
         swaps ? Mode::blocking : mode);
  if (swaps) std::memcpy(result, &swap.seen, sizeof(Word));
}

}  // namespace

void copy_elements(Strided to, Strided from, std::size_t count, std::size_t element_size) {
  const auto copy = [&](auto size) {
    for (std::size_t i = 0; i < count; ++i) std::memmove(to[i], from[i], size);
  };
  element_size == 8   ? copy(std::integral_constant<std::size_t, 8>{})
  : element_size == 4 ? copy(std::integral_constant<std::size_t, 4>{})
                      : copy(element_size);
}

// Different executables may have different numbers of segments.
SymmetricMemory::SymmetricMemory(const Team& team, std::size_t least_heap_bytes)
    : heap(team, least_heap_bytes), team_(TeamAccess::state_of(team)), batches_(team_) {
  data_.variables.resize(minimum(team_.context, data_.variables.size()));
  try {
    for (const std::span<std::byte> segment : data_.variables)
      variables_.push_back(expose_bytes(team, segment, layout_of<std::byte>));
  } catch (const Error& error) {
    if (error.code() != ErrorCode::unsupported) throw;
    fail_for_window("global variables");
  }
  if (team_.context.shape.nodes() > 1) {
    signals_.emplace(team);
    served_.emplace();
  }
  if (team.size() > 1 && mpi_allows_threads() && !read_settings({}, environment()).progress_thread)
    progress_.emplace(ProgressThread::Pace::leisurely);
}

void SymmetricMemory::close() {
  progress_.reset();
  if (signals_) signals_->close();
  for (const RegionView& segment : variables_) close_region(segment);
  heap.close();
}

bool SymmetricMemory::is_constant(std::span<const std::byte> bytes) const {
  return lies_within_any(bytes, data_.constants);
}

bool SymmetricMemory::is_symmetric(std::span<const std::byte> bytes) const {
  return lies_within(bytes, heap.grown()) || lies_within_any(bytes, data_.variables) || is_constant(bytes);
}

void SymmetricMemory::check_symmetric(std::span<const std::byte> bytes) const {
  if (!bytes.empty() && !lies_within(bytes, heap.grown()) && !lies_within_any(bytes, data_.variables)) refuse(bytes);
}

void SymmetricMemory::refuse(std::span<const std::byte> bytes) const {
  const std::string address = address_text(bytes.data());
  if (is_constant(bytes))
    fail(ErrorCode::invalid_argument, "the address ", address, " is that of a constant, which can only be read");
  if (bytes.size() > 1 && is_symmetric(bytes.first(1)))
    fail(ErrorCode::out_of_range, "the ", bytes.size(), " bytes at ", address, " are not symmetric up to their end");
  fail(ErrorCode::invalid_argument, "the address ", address,
       " is not symmetric: it lies neither in the symmetric heap nor among the executable's global and static "
       "variables");
}

std::byte* SymmetricMemory::direct(const std::byte* address, int rank) const {
  if (rank == team_.context.rank()) return const_cast<std::byte*>(address);
  std::byte* const base = heap.bases()[at(rank)];
  return base != nullptr && lies_within({address, 1}, heap.grown()) ? base + (address - heap.grown().data()) : nullptr;
}

// The region of those bytes, from the first on.
RegionView SymmetricMemory::find(std::span<const std::byte> bytes, int rank) const {
  RegionView view = team_.heap.view_from(bytes.data());
  const std::size_t end = view.region ? static_cast<const RegionState&>(*view.region).whole_part(rank).bytes : 0;
  if (view.begin >= end || bytes.size() > end - view.begin) refuse(bytes);
  return view;
}

void SymmetricMemory::check_word(std::span<const std::byte> word) const {
  check_symmetric(word);
  if (reinterpret_cast<std::uintptr_t>(word.data()) % word.size() != 0)
    fail(ErrorCode::invalid_argument, "the address ", address_text(word.data()), " is not aligned to ", word.size(),
         " bytes");
}

void SymmetricMemory::put(std::byte* to, std::span<const std::byte> from, int rank, Mode mode) {
  check_symmetric({to, from.size()});
  if (from.empty()) return;
  if (std::byte* const mapped = direct(to, rank)) return move_bytes(mapped, from.data(), from.size());
  const RegionView place = find({to, from.size()}, rank);
  if (is_far(rank) && from.size() <= UpdateBatches::longest_put) return batches_.add(place, rank, {}, from);
  detail::put(part_of(place, rank, 1), 0, local_of<const std::byte>(from), is_far(rank) ? mode : Mode::blocking);
}

// The specification lets a get overtake this rank's own earlier put, but programs forget that.
void SymmetricMemory::get(std::span<std::byte> to, const std::byte* from, int rank, Mode mode) {
  if (to.empty()) return;
  if (is_constant({from, to.size()})) return move_bytes(to.data(), from, to.size());
  check_symmetric({from, to.size()});
  if (const std::byte* const mapped = direct(from, rank)) return move_bytes(to.data(), mapped, to.size());
  if (mode == Mode::blocking) quiet(rank);
  detail::get(part_of(find({from, to.size()}, rank), rank, 1), 0, local_of<std::byte>(to),
              is_far(rank) ? mode : Mode::blocking);
}

void SymmetricMemory::put(Strided to, Strided from, std::size_t count, std::size_t element_size, int rank) {
  if (count == 0) return;
  check_symmetric(reach_of(to, count, element_size));
  if (std::byte* const mapped = direct(to.first, rank))
    return copy_elements({mapped, to.step}, from, count, element_size);
  for (std::size_t i = 0; i < count; ++i)
    batches_.add(find({to[i], element_size}, rank), rank, {}, {from[i], element_size});
  if (is_far(rank)) return;
  batches_.send(rank);
  team_.rma_queues.quiet(rank);
}

void SymmetricMemory::get(Strided to, Strided from, std::size_t count, std::size_t element_size, int rank) {
  if (count == 0) return;
  const std::span<const std::byte> reach = reach_of(from, count, element_size);
  if (is_constant(reach)) return copy_elements(to, from, count, element_size);
  check_symmetric(reach);
  if (std::byte* const mapped = direct(from.first, rank))
    return copy_elements(to, {mapped, from.step}, count, element_size);

  // The elements come by increasing address, and each once.
  const auto step = static_cast<std::ptrdiff_t>(element_size);
  const std::size_t distinct = from.step == 0 ? 1 : count;
  std::vector<std::byte> packed(distinct * element_size);
  const Section section{0, {{distinct, std::max(std::abs(from.step) / step, std::ptrdiff_t{1})}}};
  quiet(rank);
  detail::get(part_of(find(reach, rank), rank, element_size), section,
              {LocalOutput::Kind::buffer, packed.data(), distinct}, Mode::blocking);
  copy_elements(to,
                from.step > 0 ? Strided{packed.data(), step}
                              : Strided{&packed[packed.size() - element_size], from.step < 0 ? -step : 0},
                count, element_size);
}

void SymmetricMemory::put_signal(std::byte* to, std::span<const std::byte> from, std::uint64_t* flag, Signal signal,
                                 std::uint64_t value, int rank) {
  const std::span word = writable_bytes_in(*flag);
  check_word(word);
  if (!is_far(rank)) {
    put(to, from, rank, Mode::blocking);
    const std::byte* const operand = bytes_in(value).data();
    return update({signal == Signal::add ? AtomicOp::sum : AtomicOp::store, word, operand, operand, nullptr}, rank,
                  Mode::blocking);
  }
  const SignalMessages::Put whole{from.empty() ? RegionView{} : find({to, from.size()}, rank), find(word, rank), from,
                                  signal, value};
  if (from.size() > SignalMessages::longest_put) return whole.through_windows(rank);
  signals_->send(whole, rank);
}

void SymmetricMemory::update(const WordOperation& operation, int rank, Mode mode) {
  const auto& [op, word, operand, expected, result] = operation;
  if (op == AtomicOp::load && is_constant(word)) return move_bytes(result, word.data(), word.size());
  check_word(word);
  if (!heap.is_exposed() && lies_within(word, heap.grown())) {
    std::byte* const mapped = direct(word.data(), rank);
    return word.size() == 4 ? update_mapped<std::uint32_t>(mapped, operation)
                            : update_mapped<std::uint64_t>(mapped, operation);
  }
  const RegionView place = find(word, rank);
  if (!is_far(rank)) {
    mode = Mode::blocking;
  } else if (result == nullptr) {
    return batches_.add(place, rank, op, {operand, word.size()});
  } else if (mode == Mode::blocking) {
    quiet(rank);
  }
  const Part part = part_of(place, rank, word.size());
  word.size() == 4 ? update_word<std::uint32_t>(part, operation, mode)
                   : update_word<std::uint64_t>(part, operation, mode);
}

void SymmetricMemory::wait(std::span<const std::byte> watched, Condition arrived) {
  check_symmetric(watched);
  Monitor& monitor = team_.context.monitor;
  if (!heap.is_exposed() && lies_within(watched, heap.grown())) return wait_until(monitor, any_signaller, arrived);
  wait_until(monitor, any_signaller, [&] { return look_with_progress(arrived); });
}

void SymmetricMemory::quiet(int rank) {
  if (signals_) {
    batches_.send(rank);
    signals_->complete(rank);
  }
  team_.rma_queues.quiet(rank);
}

}  // namespace mullion::detail
