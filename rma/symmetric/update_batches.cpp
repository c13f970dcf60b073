#include "rma/symmetric/update_batches.hpp"

#include <mullion/detail/remote.hpp>

#include <algorithm>
#include <mutex>

#include "rma/memory/region_state.hpp"
#include "rma/remote/request.hpp"

namespace mullion::detail {
namespace {

constexpr std::size_t most_bytes_under_way = std::size_t{2} << 20U;

// Puts into one part, by increasing offset. Neighbours become one.
class ScatteredPut final : public Operation {
 public:
  ScatteredPut(const Location& start, std::span<const ByteRun> runs, std::span<const std::byte> values)
      : start_(start) {
    std::vector<std::pair<ByteRun, const std::byte*>> sorted;
    sorted.reserve(runs.size());
    for (const std::byte* from = values.data(); const ByteRun& run : runs)
      sorted.emplace_back(run, std::exchange(from, from + run.bytes));
    std::ranges::stable_sort(sorted, {}, [](const auto& put) { return put.first.offset; });
    packed_.reserve(values.size());
    for (const auto& [run, from] : sorted) add(run, from);
  }

  const Location* next_stage() override {
    if (std::exchange(has_started_, true)) return nullptr;
    start_.window->put(start_.target, runs_, packed_.data());
    return &start_;
  }

 private:
  // Where it overlaps the last run it replaces those bytes, since MPI forbids two puts to one place.
  void add(const ByteRun& run, const std::byte* from) {
    if (runs_.empty() || run.offset > runs_.back().offset + runs_.back().bytes) runs_.push_back({run.offset, 0});
    ByteRun& last = runs_.back();
    const std::size_t place = packed_.size() - last.bytes + (run.offset - last.offset);
    last.bytes = std::max(last.bytes, run.offset - last.offset + run.bytes);
    packed_.resize(std::max(packed_.size(), place + run.bytes));
    std::memcpy(&packed_[place], from, run.bytes);
  }

  Location start_;
  std::vector<ByteRun> runs_;
  std::vector<std::byte> packed_;
  bool has_started_ = false;
};

}  // namespace

void UpdateBatches::add(const RegionView& place, int rank, std::optional<AtomicOp> op,
                        std::span<const std::byte> bytes) {
  const std::lock_guard lock{lock_};
  const auto [entry, is_first] = kept_.try_emplace(rank);
  std::vector<Batch>& batches = entry->second;
  const std::size_t width = op ? bytes.size() : 1;
  auto batch = std::ranges::find_if(
      batches, [&](const Batch& each) { return each.region == place.region && each.op == op && each.width == width; });
  if (batch == batches.end()) batch = batches.insert(batch, {place.region, op, width});
  batch->runs.push_back({place.begin, bytes.size()});
  batch->values.insert(batch->values.end(), bytes.begin(), bytes.end());
  if (is_first) {
    start(rank, std::exchange(batches, {}));
    schedule();
  }
  if ((bytes_added_ += sizeof(ByteRun) + bytes.size()) < most_bytes_under_way) return;
  bytes_added_ = 0;
  send(any_rank);
  team_.rma_queues.quiet(any_rank);
}

// Starting may wait, and so come back here. Each batch therefore leaves the map first.
void UpdateBatches::send(int rank) {
  const std::lock_guard lock{lock_};
  while (!kept_.empty()) {
    const auto entry = rank == any_rank ? kept_.extract(kept_.begin()) : kept_.extract(rank);
    if (!entry) return;
    start(entry.key(), entry.mapped());
  }
}

void UpdateBatches::start(int rank, const std::vector<Batch>& batches) {
  for (const auto& [region, op, width, runs, values] : batches) {
    const Part part = part_of({region}, rank, width);
    const Location start = locate(part, 0);
    if (op) {
      std::vector<std::size_t> indices(runs.size());
      for (std::size_t i = 0; i < runs.size(); ++i) indices[i] = runs[i].offset / width;
      const LocalInput operands{LocalInput::Kind::buffer, values.data(), runs.size()};  // copied as it starts
      update(part, {*op, width == 4 ? DType::uint32 : DType::uint64, indices, operands, {}, {}}, Mode::detached);
    } else {
      perform(part, std::make_shared<ScatteredPut>(start, runs, values), Mode::detached, nullptr);
    }
    start.window->send_now(rank);
  }
}

bool UpdateBatches::advance() noexcept {
  const std::unique_lock lock{lock_, std::try_to_lock};
  try {
    if (lock) send(any_rank);
  } catch (...) {
    team_.context.monitor.break_off_later_calls();
  }
  return !lock;
}

}  // namespace mullion::detail
