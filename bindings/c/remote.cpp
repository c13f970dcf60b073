// One-sided operations in C.
#include <cstring>

#include "bindings/c/regions.hpp"
#include "coll/api/gpu_calls.hpp"

using namespace mullion;
using namespace mullion::detail;

namespace {

// For what a region in GPU memory does not take.
const RegionInC& host_region_of(mullion_region region) {
  if (region_of(region).kind != RegionInC::Kind::on_device) return *region;
  fail(ErrorCode::invalid_argument, "a region in GPU memory takes only blocking puts and gets without a stride");
}

template <class Byte>
Local<Byte> local_for(const RegionInC& region, const void* values, std::int64_t count) {
  return {Local<Byte>::Kind::buffer, static_cast<Byte*>(const_cast<void*>(values)),
          view_for(values, count, region.type).count};
}

std::unique_ptr<Pending> transfer(const Part& part, const Where& where, const LocalInput& values, Mode mode) {
  return put(part, where, values, mode);
}
std::unique_ptr<Pending> transfer(const Part& part, const Where& where, const LocalOutput& values, Mode mode) {
  return get(part, where, values, mode);
}
void transfer_on_device(const Part& part, Count offset, std::span<const std::byte> bytes) {
  gpu_calls().put(part, offset, bytes);
}
void transfer_on_device(const Part& part, Count offset, std::span<std::byte> bytes) {
  gpu_calls().get(part, offset, bytes);
}

// A put of const bytes, or a get of others.
template <class Byte>
mullion_status transfer_run(mullion_region region, int rank, std::int64_t offset, const void* values,
                            std::int64_t count, mullion_how how) {
  return guarded([&] {
    const HowInC completion{how};
    const Local<Byte> local = local_for<Byte>(region_of(region), values, count);
    if (region->kind == RegionInC::Kind::on_device && completion.mode() == Mode::blocking) {
      return transfer_on_device(part_in(*region, rank), offset,
                                std::span{local.data, local.count * size_of(region->type)});
    }
    completion.deliver(transfer(part_in(host_region_of(region), rank), offset, local, completion.mode()));
  });
}

template <class Byte>
mullion_status transfer_strided(mullion_region region, int rank, std::int64_t offset, std::int64_t stride,
                                const void* values, std::int64_t local_stride, std::int64_t count, mullion_how how) {
  return guarded([&] {
    const HowInC completion{how};
    const Section theirs{offset, {{count, stride}}};
    const Section own{0, {{count, local_stride}}};
    Local<Byte> local = local_for<Byte>(host_region_of(region), values, static_cast<std::int64_t>(own.reach()));
    local.section = &own;
    completion.deliver(transfer(part_in(*region, rank), theirs, local, completion.mode()));
  });
}

template <class Visit>
void with_atomic_type(DType type, Visit visit) {
  const auto is_among = [&]<class... T>(T... zero) { return ((type == dtype_of<T> && (visit(zero), true)) || ...); };
  if (!is_among(std::int8_t{}, std::int16_t{}, std::int32_t{}, std::int64_t{}, std::uint8_t{}, std::uint16_t{},
                std::uint32_t{}, std::uint64_t{}, float{}, double{})) {
    fail(ErrorCode::invalid_argument, "there are no atomics or signals on ", type);
  }
}

const RegionInC& atomic_region_of(mullion_region region) {
  with_atomic_type(host_region_of(region).type, [](auto /*zero*/) {});
  return *region;
}

// `values` is null for a load.
void update_run(const RegionInC& region, int rank, std::int64_t offset, AtomicOp op, const void* values, void* before,
                std::int64_t count, mullion_how how) {
  static constexpr std::uint64_t unused = 0;
  const HowInC completion{how};
  const bool loads = op == AtomicOp::load;
  const Update run{op,
                   region.type,
                   offset,
                   loads ? value_source(unused) : local_for<const std::byte>(region, values, count),
                   value_source(unused),
                   loads || before != nullptr ? local_for<std::byte>(region, before, count) : LocalOutput{}};
  completion.deliver(update(part_in(region, rank), run, completion.mode()));
}

template <class T>
T value_at(const void* place) {
  T value;
  std::memcpy(&value, &required(static_cast<const std::byte*>(place), "a value"), sizeof value);
  return value;
}

// Calls `visit(region, comparison, value)` with their own types.
template <class Visit>
mullion_status watch_own_part(mullion_region region, mullion_compare compare, const void* value, Visit visit) {
  return guarded([&] {
    if (host_region_of(region).kind == RegionInC::Kind::opened)
      fail(ErrorCode::invalid_argument, "only a region's maker can wait on it");
    if (static_cast<unsigned>(compare) > MULLION_LESS_EQUAL)
      fail(ErrorCode::invalid_argument, +compare, " is not a mullion_compare");
    with_atomic_type(region->type, [&]<class T>(T /*zero*/) {
      visit(RegionAccess::make<Region<T>>(region->view), static_cast<Compare>(compare), value_at<T>(value));
    });
  });
}

}  // namespace

mullion_status mullion_put(mullion_region region, int rank, int64_t offset, const void* values, int64_t count,
                           mullion_how how) {
  return transfer_run<const std::byte>(region, rank, offset, values, count, how);
}

mullion_status mullion_get(mullion_region region, int rank, int64_t offset, void* values, int64_t count,
                           mullion_how how) {
  return transfer_run<std::byte>(region, rank, offset, values, count, how);
}

mullion_status mullion_put_strided(mullion_region region, int rank, int64_t offset, int64_t stride, const void* values,
                                   int64_t local_stride, int64_t count, mullion_how how) {
  return transfer_strided<const std::byte>(region, rank, offset, stride, values, local_stride, count, how);
}

mullion_status mullion_get_strided(mullion_region region, int rank, int64_t offset, int64_t stride, void* values,
                                   int64_t local_stride, int64_t count, mullion_how how) {
  return transfer_strided<std::byte>(region, rank, offset, stride, values, local_stride, count, how);
}

mullion_status mullion_put_signal(mullion_region region, int rank, int64_t offset, const void* values, int64_t count,
                                  mullion_region flags, int64_t index, mullion_signal signal, uint64_t amount,
                                  mullion_how how) {
  return guarded([&] {
    const HowInC completion{how};
    const DType flag_type = host_region_of(flags).type;
    if (flag_type != DType::uint64 && flag_type != DType::int64)
      fail(ErrorCode::invalid_argument, "flags are 64-bit integers, not ", flag_type);
    if (static_cast<unsigned>(signal) > MULLION_SIGNAL_ADD)
      fail(ErrorCode::invalid_argument, +signal, " is not a mullion_signal");
    const LocalInput local = local_for<const std::byte>(host_region_of(region), values, count);
    completion.deliver(put_signal(part_in(*region, rank), offset, local,
                                  {part_in(*flags, rank), index, static_cast<Signal>(signal), amount},
                                  completion.mode()));
  });
}

mullion_status mullion_wait_until(mullion_region region, int64_t index, mullion_compare compare, const void* value) {
  return watch_own_part(region, compare, value,
                        [&](const auto& own, Compare how, auto awaited) { own.wait_until(index, how, awaited); });
}

mullion_status mullion_test_until(mullion_region region, int64_t index, mullion_compare compare, const void* value,
                                  int* holds) {
  return watch_own_part(region, compare, value, [&](const auto& own, Compare how, auto awaited) {
    required(holds, "holds") = own.test(index, how, awaited) ? 1 : 0;
  });
}

mullion_status mullion_atomic_load(mullion_region region, int rank, int64_t offset, void* values, int64_t count,
                                   mullion_how how) {
  return guarded(
      [&] { update_run(atomic_region_of(region), rank, offset, AtomicOp::load, nullptr, values, count, how); });
}

mullion_status mullion_atomic_store(mullion_region region, int rank, int64_t offset, const void* values, void* before,
                                    int64_t count, mullion_how how) {
  const AtomicOp op = before != nullptr ? AtomicOp::exchange : AtomicOp::store;
  return guarded([&] { update_run(atomic_region_of(region), rank, offset, op, values, before, count, how); });
}

mullion_status mullion_atomic_apply(mullion_region region, int rank, int64_t offset, mullion_op op, const void* values,
                                    void* before, int64_t count, mullion_how how) {
  return guarded([&] {
    const RegionInC& target = atomic_region_of(region);
    update_run(target, rank, offset, atomic_op(op_for(op), target.type), values, before, count, how);
  });
}

mullion_status mullion_atomic_compare_exchange(mullion_region region, int rank, int64_t offset, const void* expected,
                                               const void* desired, void* before, int* swapped) {
  return guarded([&] {
    with_atomic_type(host_region_of(region).type, [&]<class T>(T /*zero*/) {
      const Exchanged<T> result = RegionAccess::make<Remote<T>>(part_in(*region, rank))
                                      .compare_exchange(offset, value_at<T>(expected), value_at<T>(desired));
      if (before != nullptr) std::memcpy(before, &result.seen, sizeof(T));
      if (swapped != nullptr) *swapped = result.swapped ? 1 : 0;
    });
  });
}
