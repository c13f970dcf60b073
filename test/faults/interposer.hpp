#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

// Stands between the library and what it calls: MPI, the GPU's emulator, operator new, mmap and memfd_create. It can
// make any call fail.
namespace mullion::test {

/// A place from which such a call is made, by its stack. The same on all ranks.
using Site = std::uint64_t;

/// While it lives, notes the sites that this thread passes, and fails `doomed` the first time.
class Interposition {
 public:
  explicit Interposition(std::optional<Site> doomed);
  Interposition(const Interposition&) = delete;
  Interposition& operator=(const Interposition&) = delete;
  ~Interposition();
};

/// While it lives, the library can map no file.
class RefusalOfSharedFiles {
 public:
  RefusalOfSharedFiles();
  RefusalOfSharedFiles(const RefusalOfSharedFiles&) = delete;
  RefusalOfSharedFiles& operator=(const RefusalOfSharedFiles&) = delete;
  ~RefusalOfSharedFiles();
};

/// As in the drop-in's shim, any function's arguments are so many machine words.
using Argument = std::uintptr_t;
using Arguments = std::array<Argument, 13>;

/// While it lives, hears of each call of MPI that this thread has made. A name is as in "Win_attach".
class Spy {
 public:
  using Listener = std::function<void(std::string_view name, const Arguments& arguments)>;

  explicit Spy(Listener listener);
  Spy(const Spy&) = delete;
  Spy& operator=(const Spy&) = delete;
  ~Spy();

 private:
  Listener listener_;
};

/// Of the last Interposition.
std::vector<Site> sites_passed();

/// The function that it made fail, or null.
const char* failed_function();

/// Those of the library's functions that no Interposition has made fail.
std::vector<std::string> functions_never_failed();

/// How many of each the process holds.
struct Holdings {
  std::int64_t allocations = 0;
  std::int64_t mappings = 0;
  std::int64_t files = 0;
  std::int64_t mpi_objects = 0;

  static Holdings now();
};

}  // namespace mullion::test
