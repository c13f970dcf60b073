#include "test/gpu/support.hpp"

#include <cmath>
#include <cstring>
#include <fstream>

namespace mullion::test {

bool have_same_bits(DType type, std::span<const std::byte> some, std::span<const std::byte> others) {
  for (std::size_t i = 0; i < some.size(); ++i) {
    const bool is_padding = type == DType::located_int16 && i % 8 / 2 == 1;
    if (some[i] != others[i] && !is_padding) return false;
  }
  return true;
}

std::vector<std::byte> random_elements(DType type, std::size_t count, unsigned seed) {
  std::mt19937_64 random{seed};
  std::vector<std::byte> bytes(count * size_of(type));
  const auto real = [&] {
    return std::ldexp(std::uniform_real_distribution{-1.0, 1.0}(random), static_cast<int>(random() % 6) - 3);
  };
  const auto few = [&] { return static_cast<std::int16_t>(static_cast<int>(random() % 4) - 2); };
  for (std::byte* at = bytes.data(); at != bytes.data() + bytes.size(); at += size_of(type)) {
    const auto write = [&](auto value, std::size_t offset = 0) { std::memcpy(at + offset, &value, sizeof value); };
    const std::uint64_t bits = random() % 4 == 0 ? 0 : random();
    switch (type) {
      case DType::boolean: write(bits != 0); break;
      case DType::float16: write(static_cast<Float16>(static_cast<float>(real()))); break;
      case DType::bfloat16: write(static_cast<BFloat16>(static_cast<float>(real()))); break;
      case DType::float32: write(static_cast<float>(real())); break;
      case DType::float64: write(real()); break;
      case DType::complex64: write(std::array{static_cast<float>(real()), static_cast<float>(real())}); break;
      case DType::located_int16: write(few()); break;
      case DType::located_int32: write(int{few()}); break;
      case DType::located_float32: write(static_cast<float>(few())); break;
      default: std::memcpy(at, &bits, std::min(size_of(type), sizeof bits));
    }
    if (Op{Op::minloc}.fits(type)) write(int{few()}, 4);
  }
  return bytes;
}

std::string trace_of(Settings settings, const std::function<void(const Team&)>& work) {
  static int files = 0;
  settings.trace =
      detail::text(testing::TempDir(), "mullion \"trace\" ", allreduce(world(), getpid(), Op::max), "-", ++files);
  work(Team{MPI_COMM_WORLD, settings});
  const std::string path = detail::text(*settings.trace, ".", world().rank(), ".json");
  std::ifstream file{path};
  std::string all{std::istreambuf_iterator<char>{file}, {}};
  std::remove(path.c_str());
  EXPECT_THAT(all, testing::AllOf(testing::StartsWith("{\"traceEvents\":["), testing::ContainsRegex("[}]\n*]}\n*$")));
  return all;
}

}  // namespace mullion::test
