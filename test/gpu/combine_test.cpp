#include <cmath>
#include <cstring>
#include <limits>
#include <numeric>

#include "gpu/runtime/runtime.hpp"
#include "lib/device/folds.hpp"
#include "lib/kernels/kernels.hpp"
#include "test/gpu/support.hpp"

namespace mullion::test {
namespace {

using Combine = Gpu;
using Bytes = std::vector<std::byte>;

TEST_F(Combine, GivesTheHostsBitsForEveryOperatorAndType) {
  constexpr std::size_t count = 1237;
  const detail::Kernels host = detail::plain_kernels();
  for (const DType type : device_types) {
    const std::array inputs{random_elements(type, count, 1), random_elements(type, count, 2),
                            random_elements(type, count, 3)};
    const std::array copies{OnDevice<std::byte>{inputs[0]}, OnDevice<std::byte>{inputs[1]},
                            OnDevice<std::byte>{inputs[2]}};
    const OnDevice<std::byte> result{inputs[0].size()};
    std::vector<detail::Operand> operands;
    std::vector<Buffer> sources;
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      operands.push_back({inputs[i].data(), detail::Form::element});
      sources.emplace_back(copies[i].data(), count, type);
    }
    for (const Op op : operators_on(type)) {
      if (op.kind() == Op::Kind::scaled_sum) continue;  // which has no kernel of its own on the host
      Bytes expected(inputs[0].size());
      host.reduction(type, op).kernel({expected.data(), detail::Form::element, 3}, operands, count);
      gpu::combine(sources, std::array{Buffer{result.data(), count, type}}, op, on_stream());
      finish();
      EXPECT_TRUE(have_same_bits(type, result.values(), expected)) << to_string(op) << " on " << to_string(type);
    }
  }
}

TEST_F(Combine, TakesAnyAlignmentAndTailAndTouchesNothingElse) {
  constexpr std::size_t room = 20000;
  std::vector<std::uint8_t> pattern(room);
  for (std::size_t i = 0; i < room; ++i) pattern[i] = static_cast<std::uint8_t>(i % 251);
  const OnDevice<std::uint8_t> source{pattern};
  std::minstd_rand random{1};
  for (std::size_t skew = 0; skew < 32; ++skew) {
    for (const std::size_t count : {skew, 4090 + skew, 17000 + skew}) {
      const std::array<std::size_t, 4> at{skew % 16, random() % 17, skew / 2, room / 8 + random() % 16};
      const std::array results{OnDevice<std::uint8_t>{room, 7}, OnDevice<std::uint8_t>{room, 7}};
      gpu::combine<std::uint8_t>({source.local().subspan(at[0], count), source.local().subspan(at[1], count)},
                                 {results[0].local().subspan(at[2], count), results[1].local().subspan(at[3], count)},
                                 Op::sum, on_stream());
      finish();
      for (std::size_t k = 0; k < results.size(); ++k) {
        std::vector<std::uint8_t> expected(room, 7);
        for (std::size_t i = 0; i < count; ++i) {
          expected[at[2 + k] + i] = static_cast<std::uint8_t>(pattern[at[0] + i] + pattern[at[1] + i]);
        }
        EXPECT_TRUE(results[k].values() == expected) << count << " elements at skew " << skew;
      }
    }
  }
}

TEST_F(Combine, ScalesBeforeAndAfterAlsoInPlace) {
  const OnDevice<float> a{9, 0.1F};
  const OnDevice<float> b{9, 0.7F};
  gpu::combine<float>({a.local(), b.local()}, {a.local()}, Op::avg, on_stream(), {.before = 3, .after = 0.3});
  gpu::combine<float>({b.local()}, {b.local()}, Op::sum, on_stream(), {.after = 5});
  finish();
  EXPECT_THAT(a.values(), testing::Each((0.1F * 3 + 0.7F * 3) / 2 * 0.3F));
  EXPECT_THAT(b.values(), testing::Each(0.7F * 5));
}

TEST_F(Combine, RoundsSixteenBitFloatsOnceAndKeepsNaNInAMaximum) {
  const OnDevice<BFloat16> large{3, BFloat16{256.0F}};
  const OnDevice<BFloat16> one{3, BFloat16{1.0F}};
  const OnDevice<BFloat16> nan{3, BFloat16{std::numeric_limits<float>::quiet_NaN()}};
  gpu::combine<BFloat16>({large.local(), one.local(), one.local()}, {large.local()}, Op::sum, on_stream());
  gpu::combine<BFloat16>({one.local(), nan.local(), one.local()}, {one.local()}, Op::max, on_stream());
  finish();
  EXPECT_EQ(static_cast<float>(large.values()[2]), 258);
  EXPECT_TRUE(std::isnan(static_cast<float>(one.values()[2])));
}

// (((0 1) (2 3)) ((4 5) (6 7))) (((8 9) (10 11)) ((12 13) (14 15))), as sixteen ranks have it.
TEST_F(Combine, KeepsTheDeepestBrackets) {
  constexpr std::size_t count = 501;
  const Bytes bytes = random_elements(DType::float32, 16 * count, 1);
  std::vector<float> sums(16 * count);
  std::memcpy(sums.data(), bytes.data(), bytes.size());
  const OnDevice<float> data{sums};
  for (std::size_t apart = count; apart < sums.size(); apart *= 2) {
    for (std::size_t i = 0; i < sums.size(); ++i) {
      if (i % (2 * apart) < count) sums[i] += sums[i + apart];
    }
  }
  std::array<std::byte*, 17> operands{};
  for (std::size_t i = 0; i < operands.size(); ++i)
    operands[i] = reinterpret_cast<std::byte*>(data.data() + i % 16 * count);
  detail::Folds folds{{DType::float32, Op::Kind::sum}};
  folds.add(count * sizeof(float), operands, 16,
            {.closing = 1U << 6U | 2U << 14U | 1U << 22U | 3U << 30U, .opening = 0x5554});
  detail::gpu_runtime().fold(detail::current_device(), folds);
  EXPECT_TRUE(std::equal(sums.begin(), sums.begin() + count, data.values().begin()));
}

TEST_F(Combine, RefusesWhatItCannotDo) {
  const OnDevice<int> data{16};
  const std::span<int> four = data.local().first(4);
  std::array<int, 4> host{};
  const auto refuses = [&](ErrorCode code, const char* why, std::span<const int> from, std::span<int> to,
                           gpu::Scaling scaling = {}) {
    expect_error(code, why, [&] { gpu::combine<int>({from}, {to}, Op::sum, on_stream(), scaling); });
  };
  refuses(ErrorCode::invalid_argument, "source 0 is in ordinary host memory", host, four);
  refuses(ErrorCode::invalid_argument, "destination 0 has 16 int32, but source 0 has 4", four, data.local());
  refuses(ErrorCode::invalid_argument, "partly overlaps", four, data.local().subspan(1, 4));
  refuses(ErrorCode::invalid_argument, "only floating-point", four, four, {.before = 2});
  const std::vector<Buffer> many(17, Buffer{data.data(), 1, DType::int128});
  expect_error(ErrorCode::out_of_range, "1 to 16 sources, not 17",
               [&] { gpu::combine(many, many, Op::sum, on_stream()); });
  expect_error(ErrorCode::out_of_range, "not 0", [&] { gpu::combine({}, many, Op::sum, on_stream()); });
  const auto wide = std::span{many}.first(1);
  expect_error(ErrorCode::unsupported, "not int128", [&] { gpu::combine(wide, wide, Op::sum, on_stream()); });
}

}  // namespace
}  // namespace mullion::test
