// Teams from ids. An id is "mullion-JOB-RANK-NONCE-CHECK", in hexadecimal, where RANK is that in MPI_COMM_WORLD.
#include <mullion/team.hpp>

#include <algorithm>
#include <array>
#include <charconv>
#include <cstdlib>
#include <random>

#include "lib/hash.hpp"
#include "lib/text.hpp"
#include "rma/team/guard.hpp"

namespace mullion::detail {
namespace {

std::string hexadecimal(std::uint32_t number) {
  std::array<char, 8> digits{};
  return {digits.data(), std::to_chars(digits.begin(), digits.end(), number, 16).ptr};
}

std::string sealed(const std::string& id) { return text(id, "-", hexadecimal(hash_of(id))); }

// Only launchers that use PMIx name their job to all its ranks.
std::string job_prefix() {
  const char* const name = std::getenv("PMIX_NAMESPACE");
  return text("mullion-", hexadecimal(hash_of(text(ranks_in(MPI_COMM_WORLD), " ", name != nullptr ? name : ""))), "-");
}

int world_rank_of(const std::string& id, std::size_t place) {
  const auto refuse = [&](const char* why) {
    fail(ErrorCode::invalid_argument, "Team::from_ids: id ", place, ", ", detail::quoted(id), ", ", why);
  };
  if (!id.starts_with("mullion-") || sealed(id.substr(0, id.rfind('-'))) != id) refuse("is not a whole member_id()");
  const std::string prefix = job_prefix();
  int rank = -1;
  if (id.starts_with(prefix)) std::from_chars(id.data() + prefix.size(), id.data() + id.size(), rank, 16);
  if (rank < 0 || rank >= ranks_in(MPI_COMM_WORLD)) refuse("is from another MPI job");
  return rank;
}

}  // namespace
}  // namespace mullion::detail

namespace mullion {

std::string member_id() {
  using namespace detail;
  if (!mpi_is_running()) fail(ErrorCode::mpi, "member_id() can be called only between MPI_Init and MPI_Finalize");
  static const std::uint32_t nonce = std::random_device{}();
  return sealed(
      text(job_prefix(), hexadecimal(static_cast<std::uint32_t>(rank_in(MPI_COMM_WORLD))), "-", hexadecimal(nonce)));
}

// The members meet in the order of MPI_COMM_WORLD first, so that lists in different orders are an Error and no hang.
Team Team::from_ids(std::span<const std::string> ids, const Settings& settings) try {
  using namespace detail;
  admit_thread();
  const std::string own = member_id();
  std::vector<int> members;
  std::string list;
  int rank = -1;
  for (const std::string& typed : ids) {
    const std::string id = tidy(typed);
    if (id == own) rank = static_cast<int>(members.size());
    members.push_back(world_rank_of(id, members.size()));
    list += id;
  }
  std::ranges::sort(members);
  if (const auto twin = std::ranges::adjacent_find(members); twin != members.end()) {
    fail(ErrorCode::invalid_argument, "Team::from_ids: rank ", *twin, " of MPI_COMM_WORLD is in the list twice");
  }
  if (rank < 0) fail(ErrorCode::invalid_argument, "Team::from_ids: this process's id, ", own, ", is not in the list");

  const Communicator sorted = Communicator::among(members);
  std::array<std::uint32_t, 2> extremes{hash_of(list), ~hash_of(list)};
  check_mpi(PMPI_Allreduce(MPI_IN_PLACE, extremes.data(), 2, MPI_UINT32_T, MPI_BOR, sorted.get()), "MPI_Allreduce");
  if (extremes[0] != ~extremes[1]) fail(ErrorCode::mismatch, "Team::from_ids: the members passed different lists");
  return Team{sorted.split(0, rank).get(), settings};
} catch (const std::bad_alloc&) {
  throw detail::lack_of_memory(detail::rank_in(MPI_COMM_WORLD));
}

}  // namespace mullion
