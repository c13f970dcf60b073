#include "rma/channel/exposed/exposure.hpp"

#include <algorithm>
#include <chrono>
#include <thread>

#include "rma/mpi/progress.hpp"
#include "rma/team/agreement.hpp"
#include "rma/team/team_window.hpp"

namespace mullion::detail {
namespace {

// A counter holds the number of accesses, and one bit. It is only ever added to, since MPI promises atomicity only
// among operations of one kind.
constexpr std::uint64_t one_in = 1;
constexpr std::uint64_t one_out = ~std::uint64_t{0};
constexpr std::uint64_t revoked_bit = std::uint64_t{1} << 32U;

MpiRequest start_adding(const Window& window, Target counter, WordUpdate& update, std::uint64_t operand) {
  update = {WordUpdate::Kind::add, operand};
  return window.start_update(counter, update);
}

std::byte* pointer_to(std::uintptr_t address) {
  return reinterpret_cast<std::byte*>(address);  // NOLINT(performance-no-int-to-ptr): it was rounded to a page
}

}  // namespace

Exposure::~Exposure() {
  for (const Pages pages : held_) {
    if (pages.end != 0) window_->release(pages);
  }
}

bool Exposure::covers(std::span<const std::byte> bytes) const {
  const auto begin = reinterpret_cast<std::uintptr_t>(bytes.data());
  return std::ranges::any_of(held_,
                             [&](Pages pages) { return pages.begin <= begin && begin + bytes.size() <= pages.end; });
}

void ExposureWindow::open(TeamContext& context) {
  if (context.size() == 1 || window_) return;
  window_ = make_dynamic_window(context);
  if (!window_) return;
  counter_ = Mapping{page_size()};
  if (!on_all_ranks(context, counter_.data() != nullptr && window_.attach({counter_.data(), page_size()})))
    window_.free();
}

void ExposureWindow::close() {
  const std::lock_guard lock{mutex_};
  window_ = {};
  attachments_.clear();
}

// An MPI registers whole pages, and refuses ranges that share one.
Exposure ExposureWindow::expose(const BufferPair& buffers) {
  Exposure exposure;
  exposure.window_ = this;
  std::array<Exposure::Pages, 2> wanted{};
  std::ranges::transform(buffers, wanted.begin(), [](std::span<const std::byte> bytes) {
    const auto begin = reinterpret_cast<std::uintptr_t>(bytes.data());
    return bytes.empty() ? Exposure::Pages{}
                         : Exposure::Pages{begin - begin % page_size(), round_up(begin + bytes.size(), page_size())};
  });
  auto& [first, second] = wanted;
  if (first.begin < second.end && second.begin < first.end) {
    first = {std::min(first.begin, second.begin), std::max(first.end, second.end)};
    second = {};
  }
  const std::lock_guard lock{mutex_};
  if (window_) exposure.held_ = {hold(first), hold(second)};
  return exposure;
}

// Returns the attachment that has these pages, or none if they lie partly in one.
Exposure::Pages ExposureWindow::hold(Exposure::Pages pages) {
  if (pages.end == 0) return {};
  if (const auto next = attachments_.lower_bound(pages.end); next != attachments_.begin()) {
    auto& [begin, attachment] = *std::prev(next);
    if (begin <= pages.begin && pages.end <= attachment.end) {
      ++attachment.holders;
      return {begin, attachment.end};
    }
    if (attachment.end > pages.begin) return {};
  }
  if (!window_.attach({pointer_to(pages.begin), pages.end - pages.begin})) return {};
  attachments_[pages.begin] = {pages.end, 1};
  return pages;
}

void ExposureWindow::release(Exposure::Pages pages) noexcept {
  const std::lock_guard lock{mutex_};
  const auto entry = attachments_.find(pages.begin);
  if (entry == attachments_.end() || --entry->second.holders > 0) return;
  window_.detach(pointer_to(pages.begin));
  attachments_.erase(entry);
}

MpiRequest ExposureWindow::start_entering(Target counter, WordUpdate& update) const {
  return start_adding(window_, counter, update, one_in);
}

MpiRequest ExposureWindow::start_leaving(Target counter, WordUpdate& update) const {
  return start_adding(window_, counter, update, one_out);
}

MpiRequest ExposureWindow::start_reading(Target counter, WordUpdate& update) const {
  return start_adding(window_, counter, update, 0);
}

bool ExposureWindow::was_open(const WordUpdate& update) { return (update.previous & revoked_bit) == 0; }

// A rank stays in Mullion until its access has ended, so one whose access lasts for a minute has died.
void ExposureWindow::revoke(int rank) const noexcept {
  const Target own{rank, counter()};
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::minutes{1};
  try {
    WordUpdate update;
    if (window_) start_adding(window_, own, update, revoked_bit).await();
    while ((update.previous & ~revoked_bit) != 0 && std::chrono::steady_clock::now() < deadline) {
      drive_mpi();  // MPI can serve a rank on its own part without serving its peer
      std::this_thread::yield();
      start_reading(own, update).await();
    }
  } catch (...) {  // MPI has failed, and serves no peer either.
  }
}

}  // namespace mullion::detail
