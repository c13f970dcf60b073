// The tagged transport, under contexts of the test's own.
#include <numeric>

#include "rma/team/team_state.hpp"
#include "rma/watch/wait.hpp"
#include "test/support/support.hpp"

namespace mullion::test {
namespace {

using detail::Endpoint;
using detail::SendMode;
using detail::Tag;
using detail::TransportRequest;
using Numbers = std::vector<std::uint32_t>;

Numbers counting(std::size_t count, std::uint32_t first) {
  Numbers numbers(count);
  std::iota(numbers.begin(), numbers.end(), first);
  return numbers;
}

void wait(TransportRequest& request) {
  detail::wait_out([&] { return request.test(); });
}

class TaggedMessages : public testing::Test {
 protected:
  [[nodiscard]] Endpoint endpoint(std::uint64_t context_id) const {
    std::vector<int> all(static_cast<std::size_t>(team.size()));
    std::iota(all.begin(), all.end(), 0);
    return {detail::TeamAccess::state_of(team).context.endpoint, all, context_id};
  }

  [[nodiscard]] TransportRequest send(std::uint64_t context_id, Tag tag, const Numbers& numbers,
                                      SendMode mode = SendMode::standard) const {
    return endpoint(context_id).send(right, tag, {std::as_bytes(std::span{numbers}), mode, numbers.size()});
  }

  [[nodiscard]] Numbers receive(std::uint64_t context_id, Tag tag, std::size_t count) const {
    Numbers numbers(count);
    TransportRequest request = endpoint(context_id).receive(left, tag, std::as_writable_bytes(std::span{numbers}));
    wait(request);
    return numbers;
  }

  Team team{MPI_COMM_WORLD};
  int right = (team.rank() + 1) % team.size();
  int left = (team.rank() + team.size() - 1) % team.size();
};

TEST_F(TaggedMessages, OfEverySizeAndModeArriveWholeAndInOrder) {
  for (const SendMode mode : {SendMode::buffered, SendMode::synchronous, SendMode::standard, SendMode::revocable}) {
    std::vector<Numbers> messages;
    for (const std::size_t count : {0U, 1U, 8U, 9U, 256U, 4097U, 16384U, 16385U, 700'000U, 1U}) {
      messages.push_back(counting(count, static_cast<std::uint32_t>(messages.size())));
    }
    std::vector<TransportRequest> sends;
    sends.reserve(messages.size());
    for (const Numbers& message : messages) sends.push_back(send(1, Tag::message, message, mode));
    for (const Numbers& message : messages) EXPECT_TRUE(receive(1, Tag::message, message.size()) == message);
    std::ranges::for_each(sends, wait);
  }
}

// Far more than a ring holds, so that the later ones have to wait for their receives.
TEST_F(TaggedMessages, ThatNobodyAsksForHoldUpNoOtherContextOrTag) {
  const Numbers large = counting(100'000, 5);
  const Numbers small{7};
  std::vector<TransportRequest> sends;
  for (int i = 0; i < 20; ++i) {
    sends.push_back(send(1, Tag::message, large));
    sends.push_back(send(2, Tag::message, small));
    sends.push_back(send(1, Tag::audit, small));
    EXPECT_EQ(receive(1, Tag::audit, 1), small);
    EXPECT_EQ(receive(2, Tag::message, 1), small);
  }
  barrier(team);
  for (int i = 0; i < 20; ++i) EXPECT_TRUE(receive(1, Tag::message, large.size()) == large);
  std::ranges::for_each(sends, wait);
}

TEST_F(TaggedMessages, ThatAreTooLongOrHaveAnotherLabelAreNotWritten) {
  for (const std::size_t count : {3U, 300'000U}) {
    const Numbers sent = counting(count, 1);
    std::array sends{send(1, Tag::message, sent), send(1, Tag::message, sent), send(1, Tag::message, sent)};
    EXPECT_TRUE(receive(1, Tag::message, count - 1) == Numbers(count - 1));
    Numbers room(count);
    TransportRequest picky = endpoint(1).receive(left, Tag::message, std::as_writable_bytes(std::span{room}), 0);
    wait(picky);
    EXPECT_EQ(picky.label(), count);
    EXPECT_TRUE(room == Numbers(count));
    EXPECT_TRUE(receive(1, Tag::message, count) == sent);
    std::ranges::for_each(sends, wait);
  }
}

TEST_F(TaggedMessages, PassACancelledReceiveBy) {
  std::uint32_t untouched = 0;
  endpoint(1).receive(left, Tag::message, detail::writable_bytes_in(untouched)).cancel();
  barrier(team);
  const Numbers sent{4};
  TransportRequest request = send(1, Tag::message, sent);
  EXPECT_EQ(receive(1, Tag::message, 1), sent);
  wait(request);
  EXPECT_EQ(untouched, 0U);
}

TEST_F(TaggedMessages, ForAClosedContextAreDroppedAndTheirSendsEnd) {
  endpoint(1).transport().close_context(1);
  barrier(team);
  const Numbers large = counting(600'000, 0);
  std::array sends{send(1, Tag::message, large), send(2, Tag::message, large)};
  EXPECT_TRUE(receive(2, Tag::message, large.size()) == large);
  std::ranges::for_each(sends, wait);
}

}  // namespace
}  // namespace mullion::test
