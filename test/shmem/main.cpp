#include <pshmem.h>

#include "test/shmem/support.hpp"

namespace {

int profiled_quiets = 0;

// The program links only if the library has every function of the table, under both names.
// NOLINTBEGIN(bugprone-macro-parentheses)
#define MULLION_ADDRESSES(result, name, parameters) reinterpret_cast<void*>(&p##name),
#define MULLION_TYPED_ADDRESSES(result, context, type, name, parameters)                   \
  reinterpret_cast<void*>(static_cast<result(*) parameters>(&shmem##context##type##name)), \
      reinterpret_cast<void*>(&pshmem##context##type##name),
// NOLINTEND(bugprone-macro-parentheses)
const std::vector<void*> all_functions{MULLION_SHMEM_FUNCTIONS(MULLION_ADDRESSES, MULLION_TYPED_ADDRESSES)};

}  // namespace

void shmem_ctx_quiet(shmem_ctx_t ctx) {
  ++profiled_quiets;
  pshmem_ctx_quiet(ctx);
}

namespace mullion::test {

INSTANTIATE_TEST_SUITE_P(Heap, ShmemOn, testing::Values(Memory::heap));
INSTANTIATE_TEST_SUITE_P(Global, ShmemOn, testing::Values(Memory::global));

TEST_F(Shmem, AProfilerSeesTheProgramsCallsAndNoOthers) {
  EXPECT_THAT(all_functions, Each(testing::NotNull()));
  const int before = profiled_quiets;
  shmem_pcontrol(2, "ignored");
  shmem_ctx_quiet(SHMEM_CTX_DEFAULT);
  shmem_barrier_all();
  shmem_quiet();
  EXPECT_EQ(profiled_quiets, before + 1);
}

}  // namespace mullion::test

int main(int argc, char** argv) {
  int provided = 0;
  if (shmem_init_thread(SHMEM_THREAD_FUNNELED, &provided) != 0 || provided < SHMEM_THREAD_FUNNELED) return 1;
  GTEST_FLAG_SET(brief, shmem_my_pe() != 0);
  testing::InitGoogleTest(&argc, argv);
  const int status = RUN_ALL_TESTS();
  shmem_finalize();
  return testing::UnitTest::GetInstance()->test_to_run_count() == 0 ? 1 : status;
}
