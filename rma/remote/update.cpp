// Atomics that are not inlined: their arguments are checked, and the processor or MPI carries them out.
#include "rma/remote/update.hpp"

#include <array>
#include <string_view>

#include "rma/memory/region_state.hpp"
#include "rma/remote/mpi_updates.hpp"
#include "rma/remote/request.hpp"

namespace mullion::detail {
namespace {

std::string_view name_of(const Update& update) {
  constexpr std::array<std::string_view, 4> names{"load", "store", "exchange", "compare_exchange"};
  const auto index = static_cast<std::size_t>(update.op);
  return index < names.size() ? names[index] : update.results.kind == LocalOutput::Kind::none ? "apply" : "fetch";
}

// Returns the listed offsets, if there is a list.
std::vector<std::size_t> check(const Part& part, const Update& update, std::size_t count) {
  const std::string_view what = name_of(update);
  const RegionState& region = RegionState::of(part.region.get(), what);
  const auto check_size = [&]<class Byte>(const char* role, const Local<Byte>& local) {
    if (local.kind != Local<Byte>::Kind::buffer || local.count == count) return;
    fail(ErrorCode::invalid_argument, what, " on rank ", region.context().rank(), ": there are ", local.count, " ",
         role, " for ", count, " elements");
  };
  check_size("operands", update.operands);
  check_size("expected values", update.expected);
  check_size("results", update.results);

  const Integers& list = update.where.list;
  if (!list) check_range(what, part, update.where.offset, count);
  std::vector<std::size_t> offsets(list.size());
  for (std::size_t i = 0; i < offsets.size(); ++i) {
    offsets[i] = list[i].value();
    if (offsets[i] >= part.count) check_range(what, part, list[i], 1);
  }
  return offsets;
}

template <Atomic T>
Exchanged<T> update_by_retrying(T& element, AtomicOp op, T operand) {
  const std::atomic_ref<T> atomic{element};
  T seen = atomic.load();
  while (!atomic.compare_exchange_weak(seen, updated(seen, op, operand))) {
  }
  return {true, seen};
}

template <Atomic T>
void update_directly(T* elements, const Update& update, std::size_t count, std::span<const std::size_t> indices) {
  constexpr std::size_t look_ahead = 12;  // an atomic's cache miss holds up all that follows it
  const auto [op, type, where, operands, expected, results] = update;  // copied, or each atomic would reload them
  for (std::size_t i = 0; i < count; ++i) {
    if (i + look_ahead < indices.size()) __builtin_prefetch(elements + indices[i + look_ahead], 1);
    T& element = elements[indices.empty() ? i : indices[i]];
    const T operand = operand_at<T>(operands, i);
    record(results, op, i,
           is_standard(op) ? update_element(element, op, operand, operand_at<T>(expected, i))
                           : update_by_retrying(element, op, operand));
  }
}

// Null if the processor has done it all.
template <Atomic T>
std::shared_ptr<Operation> prepare(const Location& start, const Update& update, std::size_t count,
                                   std::span<const std::size_t> indices) {
  if (start.window == nullptr) {
    update_directly(reinterpret_cast<T*>(start.address), update, count, indices);
    return nullptr;
  }
  Batch<T> batch{update, count};
  if (!start.window->can_accumulate(batch.op(), dtype_of<T>)) {
    return std::make_shared<SwappedUpdate<T>>(start, std::move(batch), indices);
  }
  if (indices.empty()) return std::make_shared<ConsecutiveUpdate<T>>(start, std::move(batch));
  return std::make_shared<ListedUpdate<T>>(start, std::move(batch), indices);
}

auto* preparation_for(DType type) {
  switch (type) {
    case DType::int8: return &prepare<std::int8_t>;
    case DType::int16: return &prepare<std::int16_t>;
    case DType::int32: return &prepare<std::int32_t>;
    case DType::int64: return &prepare<std::int64_t>;
    case DType::uint8: return &prepare<std::uint8_t>;
    case DType::uint16: return &prepare<std::uint16_t>;
    case DType::uint32: return &prepare<std::uint32_t>;
    case DType::uint64: return &prepare<std::uint64_t>;
    case DType::float32: return &prepare<float>;
    case DType::float64: return &prepare<double>;
    default: fail(ErrorCode::invalid_argument, "there are no atomics on ", type);
  }
}

}  // namespace

std::size_t Update::size() const {
  if (where.list) return where.list.size();
  if (operands.kind == LocalInput::Kind::buffer) return operands.count;
  if (expected.kind == LocalInput::Kind::buffer) return expected.count;
  return results.kind == LocalOutput::Kind::buffer ? results.count : 1;
}

std::unique_ptr<Pending> update(const Part& part, const Update& update, Mode mode) {
  return guarded(part, name_of(update), [&]() -> std::unique_ptr<Pending> {
    const std::size_t count = update.size();
    const std::vector<std::size_t> indices = check(part, update, count);
    if (count == 0) return nullptr;
    const std::shared_ptr<Operation> operation =
        preparation_for(update.type)(locate(part, update.where.offset.value()), update, count, indices);
    return operation ? perform(part, operation, mode, update.results.region) : nullptr;
  });
}

Exchanged<std::uint64_t> compare_exchange_word(RmaQueues& rma_queues, const Location& word, std::uint64_t expected,
                                               std::uint64_t desired) {
  Exchanged<std::uint64_t> result;
  const Update update{
      AtomicOp::compare_exchange, DType::uint64,          0,
      value_source(desired),      value_source(expected), {LocalOutput::Kind::buffer, bytes_at(&result), 1}};
  if (const auto operation = prepare<std::uint64_t>(word, update, 1, {})) rma_queues.run(word.target.rank, *operation);
  return result;
}

void refuse_atomic(Op op, DType type) { fail(ErrorCode::invalid_argument, "Op::", op, " is not an atomic on ", type); }

}  // namespace mullion::detail
