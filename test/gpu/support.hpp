#pragma once

#include <cstdlib>
#include <random>

#include "rma/team/team_state.hpp"
#include "test/gpu/memory.hpp"
#include "test/support/support.hpp"

namespace mullion::test {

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

/// Whether the elements are the same, but for their padding.
bool have_same_bits(DType type, std::span<const std::byte> some, std::span<const std::byte> others);

/// Finite numbers whose sums depend on their order, with some zeros and ties.
std::vector<std::byte> random_elements(DType type, std::size_t count, unsigned seed);

}  // namespace mullion::test
