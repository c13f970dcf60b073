// Put, get and put_signal.
#include <mullion/detail/remote.hpp>

#include <algorithm>
#include <optional>
#include <vector>

#include "lib/kernels/kernels.hpp"
#include "lib/kernels/strided.hpp"
#include "rma/memory/region_state.hpp"
#include "rma/remote/request.hpp"

namespace mullion::detail {
namespace {

// The two ends of a put if `Byte` is const, and otherwise of a get. Each points to its first element.
template <class Byte>
struct Route {
  static constexpr bool is_put = std::is_const_v<Byte>;

  /// An Error that names `what` if they do not fit.
  Route(std::string_view what, const Part& part, const Where& where, const Local<Byte>& values)
      : element_size(part.element_size), local(values.data) {
    const std::size_t count = values.section != nullptr ? values.section->size() : values.count;
    if (where.section == nullptr) {
      check_range(what, part, where.offset, count);
    } else {
      check_range(what, part, *where.section);
    }
    check_local(what, part, where.section, values, count);
    if (count == 0) return;

    bytes = count * element_size;
    remote = locate(part, where.section != nullptr ? where.section->offset() : where.offset.value());
    if (values.section != nullptr) local += values.section->offset() * element_size;
    if (count > 1 && where.section != nullptr) remote_section = *where.section;
    if (count > 1 && values.section != nullptr) local_section = *values.section;
  }

  static void check_local(std::string_view what, const Part& part, const Section* theirs, const Local<Byte>& values,
                          std::size_t count) {
    const Section* const ours = values.section;
    const auto refuse = [&](ErrorCode code, auto... pieces) {
      fail(code, what, " on rank ", part.region->team->context.rank(), ": ", pieces...);
    };
    if (ours != nullptr && count > 0 && ours->offset() + ours->reach() > values.count) {
      refuse(ErrorCode::out_of_range, "the buffer has ", values.count, " elements, but its section ends at offset ",
             ours->offset() + ours->reach() - 1);
    }
    if (theirs != nullptr && theirs->size() != count) {
      refuse(ErrorCode::invalid_argument, "the section has ", theirs->size(), " elements, the buffer ", count);
    }
    if (theirs != nullptr && ours != nullptr && count > 0 && !same_shape(*theirs, *ours)) {
      refuse(ErrorCode::invalid_argument, "the two sections of ", count, " elements differ in shape");
    }
  }

  [[nodiscard]] bool needs_mpi() const { return bytes > 0 && remote.address == nullptr; }

  void copy_directly() const {
    const auto copy = [&](std::byte* to, const auto& to_section, const std::byte* from, const auto& from_section) {
      if (!to_section && !from_section) return move_bytes(to, from, bytes);
      copy_section(to, to_section ? *to_section : packed(*from_section), from,
                   from_section ? *from_section : packed(*to_section), element_size);
    };
    if constexpr (is_put) {
      copy(remote.address, remote_section, local, local_section);
    } else {
      copy(local, local_section, remote.address, remote_section);
    }
    std::atomic_thread_fence(std::memory_order_acq_rel);  // pairs with the fences of Remote's inlined put and get
  }

  std::size_t element_size;
  std::size_t bytes = 0;
  Byte* local;
  Location remote;
  std::optional<Section> local_section;
  std::optional<Section> remote_section;
};

// A put or get through MPI, which sees consecutive bytes on this side: only the target needs a datatype.
template <class Byte>
class PutOrGet final : public Operation {
 public:
  PutOrGet(const Route<Byte>& route, const Local<Byte>& values, Mode mode) : route_(route) {
    if (values.kind != Local<Byte>::Kind::value || mode == Mode::blocking) return;
    staging_.assign(route.local, route.local + route.bytes);
    route_.local = staging_.data();
  }

  const Location* next_stage() override {
    const auto& [element_size, bytes, local, remote, local_section, remote_section] = route_;
    const bool is_first = !std::exchange(started_, true);
    if (local_section) staging_.resize(bytes);
    Byte* const consecutive = local_section ? staging_.data() : local;
    if constexpr (Route<Byte>::is_put) {
      if (!is_first) return nullptr;
      if (local_section) copy_section(staging_.data(), packed(*local_section), local, *local_section, element_size);
      remote_section ? remote.window->put(remote.target, *remote_section, element_size, consecutive)
                     : remote.window->put(remote.target, {consecutive, bytes});
    } else if (is_first) {
      remote_section ? remote.window->get(remote.target, *remote_section, element_size, consecutive)
                     : remote.window->get(remote.target, {consecutive, bytes});
    } else if (local_section) {
      copy_section(local, *local_section, consecutive, packed(*local_section), element_size);
    }
    return is_first ? &remote : nullptr;
  }

 private:
  Route<Byte> route_;
  std::vector<std::byte> staging_;
  bool started_ = false;
};

using Put = PutOrGet<const std::byte>;

// The data is complete before the flag is sent: within one MPI_Put, a flag can overtake it.
class PutSignal final : public Operation {
 public:
  PutSignal(std::unique_ptr<Put> data, const FlagUpdate& flag)
      : data_(std::move(data)),
        flag_(locate(flag.part, flag.index.value())),
        value_(flag.value),
        op_(flag.signal == Signal::add ? AtomicOp::sum : AtomicOp::store) {}

  const Location* next_stage() override {
    if (data_) {
      if (const Location* const place = data_->next_stage()) return place;
      data_.reset();
    }
    if (std::exchange(signalled_, true)) return nullptr;
    if (flag_.window == nullptr) {
      update_element(*reinterpret_cast<std::uint64_t*>(flag_.address), op_, value_, {});
      return nullptr;
    }
    flag_.window->accumulate(flag_.target, 1, {op_, DType::uint64, reinterpret_cast<std::byte*>(&value_), nullptr});
    return &flag_;
  }

 private:
  std::unique_ptr<Put> data_;
  Location flag_;
  std::uint64_t value_;
  AtomicOp op_;
  bool signalled_ = false;
};

template <class Byte>
std::unique_ptr<Pending> transfer(std::string_view what, const Part& part, const Where& where,
                                  const Local<Byte>& values, Mode mode) {
  return guarded(part, what, [&]() -> std::unique_ptr<Pending> {
    const Route<Byte> route{what, part, where, values};
    if (route.needs_mpi())
      return perform(part, std::make_shared<PutOrGet<Byte>>(route, values, mode), mode, values.region);
    route.copy_directly();
    return nullptr;
  });
}

}  // namespace

void check_range(std::string_view what, const Part& part, const Section& section) {
  const RegionState& region = RegionState::of(part.region.get(), what);
  if (section.size() > 0 && section.offset() + section.reach() > part.count) {
    fail(ErrorCode::out_of_range, what, " on rank ", region.context().rank(), ": a section from offset ",
         section.offset(), " to ", section.offset() + section.reach() - 1, " would lie outside the ", part.count,
         " in the part of rank ", part.rank);
  }
}

bool changes_own_source(const RegionView& view, const Where& where, const LocalInput& source, std::size_t element_size,
                        AtomicOp op) {
  std::span<const std::byte> written = local_bytes(view);
  const std::span<const std::byte> read{source.data, source.count * element_size};
  const bool is_consecutive = where.section == nullptr && !where.list && source.section == nullptr;
  if (is_consecutive && where.offset.value() <= written.size() / element_size) {
    written = written.subspan(where.offset.value() * element_size);
    written = written.first(std::min(written.size(), read.size()));
    if (op == AtomicOp::store && written.data() == read.data()) return false;
  }
  return overlap(written, read);
}

std::unique_ptr<Pending> put(const Part& part, const Where& where, const LocalInput& values, Mode mode) {
  return transfer("put", part, where, values, mode);
}

std::unique_ptr<Pending> get(const Part& part, const Where& where, const LocalOutput& values, Mode mode) {
  return transfer("get", part, where, values, mode);
}

std::unique_ptr<Pending> put_signal(const Part& part, const Where& where, const LocalInput& values,
                                    const FlagUpdate& flag, Mode mode) {
  const Route<const std::byte> route{"put_signal", part, where, values};
  check_range("the flag of put_signal", flag.part, flag.index, 1);
  if (!may_signal(flag.part, part)) {
    fail(ErrorCode::invalid_argument, "put_signal on rank ", part.region->team->context.rank(),
         ": the data goes to rank ", part.rank, " and the flag to rank ", flag.part.rank,
         "; both must be one rank of one team");
  }
  return guarded(part, "put_signal", [&]() -> std::unique_ptr<Pending> {
    auto data = route.needs_mpi() ? std::make_unique<Put>(route, values, mode) : nullptr;
    if (!data) route.copy_directly();
    if (!data && flag.part.processor_atomics) {
      PutSignal{nullptr, flag}.next_stage();
      return nullptr;
    }
    return perform(part, std::make_shared<PutSignal>(std::move(data), flag), mode, values.region,
                   flag.part.region.get());
  });
}

}  // namespace mullion::detail
