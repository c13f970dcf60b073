#include "lib/kernels/kernels.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <random>

#include "lib/kernels/adaptive_copy.hpp"

namespace mullion::detail {
namespace {

using Bytes = std::vector<std::byte>;

std::vector<Kernels> all_kernels() {
  std::vector<Kernels> all = vector_kernels();
  all.push_back(plain_kernels());
  return all;
}

Bytes random_bytes(std::mt19937& random, std::size_t count) {
  Bytes bytes(count);
  for (std::byte& byte : bytes) byte = static_cast<std::byte>(random());
  return bytes;
}

// Reduces 67 copies of each value, which is a vector body and a tail on every target.
template <class T>
void expect_reduction(Op op, std::initializer_list<T> values, T expected) {
  constexpr std::size_t count = 67;
  std::vector<std::vector<T>> inputs;
  std::vector<Operand> operands;
  for (const T value : values) {
    operands.push_back({reinterpret_cast<const std::byte*>(inputs.emplace_back(count, value).data()), Form::element});
  }
  for (const Kernels& set : all_kernels()) {
    std::vector<T> result(count);
    const Result into{reinterpret_cast<std::byte*>(result.data()), Form::element, static_cast<int>(values.size())};
    set.reduction(dtype_of<T>, op).kernel(into, operands, count);
    const auto is_right = [&](T value) {
      return value == expected || (std::isnan(1.0 * value) && std::isnan(1.0 * expected));
    };
    EXPECT_TRUE(std::ranges::all_of(result, is_right))
        << set.target << " " << to_string(op) << " " << to_string(dtype_of<T>);
  }
}

TEST(Kernels, EachOperatorMeansWhatItsNameSays) {
  expect_reduction(Op::sum, {12, 10, -3}, 19);
  expect_reduction(Op::prod, {12, 10, -3}, -360);
  expect_reduction(Op::min, {12, -3, 10}, -3);
  expect_reduction(Op::max, {-3, 12, 10}, 12);
  expect_reduction(Op::avg, {1.0, 2.0, 6.0}, 3.0);
  expect_reduction(Op::logical_and, {2, 4, -8}, 1);
  expect_reduction(Op::logical_and, {2, 0, 8}, 0);
  expect_reduction(Op::logical_or, {0, 0, 8}, 1);
  expect_reduction(Op::logical_xor, {2, 0, 8}, 0);
  expect_reduction(Op::bit_and, {14, 7, 15}, 6);
  expect_reduction(Op::bit_or, {1, 4, 5}, 5);
  expect_reduction(Op::bit_xor, {1, 4, 7}, 2);
}

TEST(Kernels, IntegersWrapAround) {
  expect_reduction<std::int16_t>(Op::sum, {30000, 30000}, -5536);
  expect_reduction<std::uint8_t>(Op::prod, {200, 3}, 88);
  expect_reduction<std::uint16_t>(Op::prod, {65535, 65535}, 1);
}

TEST(Kernels, UnsignedTypesCompareAsUnsigned) {
  expect_reduction<std::uint8_t>(Op::max, {1, 200}, 200);
  expect_reduction<std::uint32_t>(Op::min, {0x80000000, 1}, 1);
  expect_reduction<std::uint32_t>(Op::max, {0x80000000, 1}, 0x80000000);
}

TEST(Kernels, NanWinsMinAndMaxFromAnyPlace) {
  const float nan = std::numeric_limits<float>::quiet_NaN();
  for (const Op op : {Op{Op::min}, Op{Op::max}}) {
    expect_reduction(op, {nan, 1.0F, 2.0F}, nan);
    expect_reduction(op, {1.0F, nan, 2.0F}, nan);
    expect_reduction(op, {1.0F, nan}, nan);
  }
}

TEST(Kernels, SixteenBitFloatsAccumulateInFloat) {
  const Float16 large{60000.0F};
  const BFloat16 one{1.0F};
  expect_reduction(Op::avg, {large, large, large, large}, large);
  expect_reduction(Op::sum, {BFloat16{256.0F}, one, one, one, one, one, one, one, one}, BFloat16{264.0F});
}

// Which of two NaNs survives an addition is the processor's choice, so only the first operand may have any.
Bytes random_operand(std::mt19937& random, std::size_t size, bool may_be_nan) {
  constexpr std::size_t elements = 3 * 64 + 64 + 8;
  Bytes bytes = random_bytes(random, elements * size);
  for (std::size_t i = 0; i < elements; ++i) {
    if (!may_be_nan) bytes[(i + 1) * size - 1] &= std::byte{0xbf};
    if (random() % 8 == 0) std::fill_n(&bytes[i * size], size, std::byte{0});
  }
  return bytes;
}

void expect_same_bits(const Reduction& tested, const Reduction& reference, std::mt19937& random) {
  const auto random_form = [&] { return random() % 2 == 0 ? Form::element : Form::partial; };
  const std::size_t lanes = 64U / reference.element_size;
  for (std::size_t count = 0; count <= 3 * lanes; ++count) {
    const std::size_t offset = count % lanes;
    std::vector<Bytes> inputs(1 + random() % 5);
    std::vector<Operand> operands;
    const Form form = random_form();
    const bool is_only_passed_on =
        inputs.size() == 1 && form == Form::partial;  // a compiler may quieten its NaN or not
    for (Bytes& input : inputs) {
      const Form given = random_form();
      input = random_operand(random, reference.size_of(given), operands.empty() && !is_only_passed_on);
      operands.push_back({&input[(random() % lanes) * reference.size_of(given)], given});
    }
    Bytes expected = random_operand(random, reference.size_of(form), true);
    Bytes found = expected;
    reference.kernel({&expected[(offset + 1) * reference.size_of(form)], form, 15}, operands, count);
    tested.kernel({&found[(offset + 1) * reference.size_of(form)], form, 15}, operands, count);
    ASSERT_EQ(found, expected) << count << " elements from " << operands.size() << " operands";
  }
}

TEST(Kernels, VectorsGiveThePlainLoopsBitsAtEveryOffsetAndLength) {
  if (vector_kernels().empty()) GTEST_SKIP() << "built without Highway, or for a processor that it does not help";
  const Kernels reference = plain_kernels();
  std::mt19937 random{1};
  for (const Kernels& set : vector_kernels()) {
    for (std::size_t pair = 0; pair < vector_dtype_count * op_count; ++pair) {
      const auto type = static_cast<DType>(pair / op_count);
      const Op op{static_cast<Op::Kind>(pair % op_count)};
      SCOPED_TRACE(testing::Message() << set.target << " " << to_string(op) << " " << to_string(type));
      ASSERT_EQ(set.reduction(type, op).kernel != nullptr, op.fits(type));
      if (op.fits(type)) expect_same_bits(set.reduction(type, op), reference.reduction(type, op), random);
    }
  }
}

template <class Copy>
void expect_exact_copy(Copy copy, std::size_t offset, std::size_t bytes, std::mt19937& random) {
  const Bytes source = random_bytes(random, bytes + 64);
  Bytes found = random_bytes(random, bytes + 128);
  Bytes expected = found;
  const std::byte* const from = &source[random() % 64];
  std::copy_n(from, bytes, &expected[offset]);
  copy(&found[offset], from, bytes);
  ASSERT_EQ(found, expected) << bytes << " bytes at offset " << offset;
}

TEST(Kernels, CopiesTouchExactlyTheirBytes) {
  std::mt19937 random{2};
  std::vector<CopyKernel> copies{copy_bytes};
  for (const Kernels& set : all_kernels()) copies.insert(copies.end(), {set.copy, set.stream});
  for (const CopyKernel copy : copies) {
    for (std::size_t bytes = 0; bytes < 1200; bytes += bytes < 200 ? 1 : 97) {
      for (std::size_t offset = bytes % 5; offset < 64; offset += 5) expect_exact_copy(copy, offset, bytes, random);
    }
  }
}

TEST(AdaptiveCopy, EachWayTouchesExactlyItsBytes) {
  std::mt19937 random{4};
  for (std::size_t turn = 0; turn < 600; ++turn) {
    const auto way = static_cast<AdaptiveCopy::Way>(turn % AdaptiveCopy::ways);
    const std::size_t bytes = turn < 300 ? turn : random() % 20000;
    expect_exact_copy([&](auto... arguments) { AdaptiveCopy::copy(way, arguments...); }, turn % 64, bytes, random);
  }
}

TEST(AdaptiveCopy, CopiesRightWhileItTriesEachWay) {
  std::mt19937 random{3};
  AdaptiveCopy copier;
  for (std::size_t turn = 0; turn < 300; ++turn) {
    expect_exact_copy([&](auto... arguments) { copier.copy(arguments...); }, turn % 64, random() % 20000, random);
  }
}

}  // namespace
}  // namespace mullion::detail
