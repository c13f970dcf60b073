#pragma once

#include <cstdlib>
#include <functional>
#include <random>

#include "rma/team/team_state.hpp"
#include "test/gpu/memory.hpp"
#include "test/support/support.hpp"

namespace mullion::test {

/// Whether the elements are the same, but for their padding.
bool have_same_bits(DType type, std::span<const std::byte> some, std::span<const std::byte> others);

/// Finite numbers whose sums depend on their order, with some zeros and ties.
std::vector<std::byte> random_elements(DType type, std::size_t count, unsigned seed);

/// This rank's trace of what `work` does on a new team.
std::string trace_of(Settings settings, const std::function<void(const Team&)>& work);

class Gpu : public NeedsGpu {
 protected:
  void SetUp() override {
    NeedsGpu::SetUp();
    if (IsSkipped()) return;
    [[maybe_unused]] static const int chosen = gpu::use_nearest_device(world());
    stream_.emplace();
  }

  [[nodiscard]] hipStream_t stream() const { return stream_->get(); }
  [[nodiscard]] gpu::OnStream on_stream() const { return gpu::on(stream()); }
  void finish(const Team& team = world()) const { gpu::synchronize(team, stream()); }

  /// Whether a reduction on the device, made `how`, gives what it does on the host. The device's buffers are misaligned
  /// by `skew` elements.
  bool has_hosts_bits(const Team& team, Collective collective, DType type, Op op, std::size_t count, std::size_t skew,
                      auto how) const {
    const std::size_t inputs = count * (collective == Collective::reduce_scatter ? detail::at(ranks) : 1);
    const std::size_t start = skew * size_of(type);
    const std::vector<std::byte> input = random_elements(type, inputs + skew, static_cast<unsigned>(rank));
    std::vector<std::byte> expected((count + skew) * size_of(type));
    const OnDevice<std::byte> device_input{input};
    const OnDevice<std::byte> device_output{expected};
    const auto run = [&](const std::byte* from, std::byte* to, auto mode) {
      const Buffer in{from + start, inputs, type};
      const Buffer out{to + start, count, type};
      if (collective == Collective::allreduce) allreduce(team, in, out, op, mode);
      if (collective == Collective::reduce) reduce(team, in, out, op, ranks / 2, mode);
      if (collective == Collective::reduce_scatter) reduce_scatter(team, in, out, op, mode);
      if (collective == Collective::scan) scan(team, in, out, op, mode);
      if (collective == Collective::exscan) exscan(team, in, out, op, mode);
    };
    run(device_input.data(), device_output.data(), how);
    run(input.data(), expected.data(), Blocking{});
    finish(team);
    return have_same_bits(type, device_output.values(), expected);
  }

  const int rank = world().rank();
  const int ranks = world().size();
  const int right = (rank + 1) % ranks;
  const int left = (rank + ranks - 1) % ranks;

 private:
  std::optional<OwnStream> stream_;
};

/// Whether each GPU maps all others' memory.
inline bool gpus_reach_each_other() {
  static const bool answer = [] {
    const gpu::DeviceRegion<int> region{world(), 1};
    bool reaches_all = true;
    for (int rank = 0; rank < world().size(); ++rank) reaches_all &= region.on(rank).direct() != nullptr;
    return allreduce(world(), reaches_all, Op::logical_and);
  }();
  return answer;
}

inline constexpr const char* needs_reach = "some GPUs are out of each other's reach";

/// Those on which the GPU reduces.
inline constexpr std::array device_types{
    DType::byte,          DType::boolean,       DType::int8,           DType::int16,   DType::int32,
    DType::int64,         DType::uint8,         DType::uint16,         DType::uint32,  DType::uint64,
    DType::float16,       DType::bfloat16,      DType::float32,        DType::float64, DType::complex64,
    DType::located_int16, DType::located_int32, DType::located_float32};

inline std::vector<Op> operators_on(DType type) {
  std::vector<Op> all{Op::sum,        Op::prod,           Op::min,     Op::max,    Op::avg,     Op::logical_and,
                      Op::logical_or, Op::logical_xor,    Op::bit_and, Op::bit_or, Op::bit_xor, Op::minloc,
                      Op::maxloc,     Op::scaled_sum(0.3)};
  std::erase_if(all, [type](Op op) { return !op.fits(type); });
  return all;
}

}  // namespace mullion::test
