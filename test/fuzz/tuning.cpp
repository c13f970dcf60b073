// The libFuzzer target for MULLION_TUNE and for tuning files. ci/fuzz runs it.
#include "test/fuzz/tuning.hpp"

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  mullion::test::try_tuning({data, data + size});
  mullion::test::try_tuning_file({data, data + size});
  return 0;
}
