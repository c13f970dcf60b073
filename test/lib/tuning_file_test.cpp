#include "lib/settings/tuning_file.hpp"

#include "coll/select/selector.hpp"
#include "test/fuzz/tuning.hpp"
#include "test/support/scratch_file.hpp"
#include "test/support/support.hpp"

namespace mullion::test {
namespace {

using detail::TuningFile;

const std::string first_version = MULLION_TESTS "/lib/version_1.tuning";

void expect_first_version(const std::string& contents) {
  const TuningFile file = TuningFile::parse(contents, "site");
  ASSERT_EQ(file.sections.size(), 2U);
  EXPECT_EQ(file.section_for(2, 2), nullptr);
  EXPECT_EQ(file.section_for(2, 1)->channel, std::nullopt);
  EXPECT_EQ(file.section_for(8, 2)->channel, Transport::message);

  const detail::Shape pair = detail::Shape::blocked(2, 2);
  const detail::Selector small{pair, {}, detail::MemoryKind::host, file.section_for(2, 1)};
  const auto prefers_mpi = [&](Collective collective, std::size_t bytes) {
    return small.prefers_mpi({bytes, 0, detail::Action::collective, collective});
  };
  EXPECT_EQ(small.select(Collective::allreduce, 4096).algorithm->name, "ring");
  EXPECT_EQ(small.select(Collective::barrier, 0).algorithm->name, "knomial");
  EXPECT_EQ(prefers_mpi(Collective::broadcast, 4096), true);
  EXPECT_EQ(prefers_mpi(Collective::broadcast, 4095), std::nullopt);
  EXPECT_EQ(prefers_mpi(Collective::alltoall, 32768), true);
  EXPECT_EQ(prefers_mpi(Collective::allreduce, 8), false);

  const detail::Shape nodes = detail::Shape::blocked(8, 4);
  const detail::Selector large{nodes, {}, detail::MemoryKind::host, file.section_for(8, 2)};
  EXPECT_EQ(large.select(Collective::allreduce, 8).radix, 2);
  EXPECT_EQ(large.select(Collective::broadcast, 1 << 20).slice_bytes, 16384U);
}

TEST(TuningFiles, GiveCallsOnAStreamTheirOwnRulesAndNoOthers) {
  const TuningFile file = TuningFile::parse(
      "version = 1\n[4 ranks on 1 node]\nrule = allreduce,allgather:@ring\n Stream_Rule = allreduce:@dbt\r\n", "site");
  const detail::Shape shape = detail::Shape::blocked(4, 4);
  const auto chosen = [&](detail::MemoryKind memory, Collective collective) {
    return detail::Selector{shape, {}, memory, file.section_for(4, 1)}.select(collective, 64).algorithm->name;
  };
  EXPECT_EQ(chosen(detail::MemoryKind::host, Collective::allreduce), "ring");
  EXPECT_EQ(chosen(detail::MemoryKind::device, Collective::allreduce), "dbt");
  EXPECT_EQ(chosen(detail::MemoryKind::device, Collective::allgather), "linear");
}

std::string replacing(std::string contents, const std::string& before, const std::string& after) {
  for (std::size_t at = 0; (at = contents.find(before, at)) != std::string::npos; at += after.size()) {
    contents.replace(at, before.size(), after);
  }
  return contents;
}

TEST(TuningFiles, OfVersionOneOpenWhole) { expect_first_version(TuningFile::read(first_version)); }

TEST(TuningFiles, ReadAlikeHoweverTheyWereTypedOrSaved) {
  const std::string clean = contents_of(first_version);
  std::string shouted = clean;
  std::ranges::transform(clean, shouted.begin(), [](unsigned char letter) { return std::toupper(letter); });
  for (const std::string& contents :
       {shouted, "\xef\xbb\xbf" + clean, replacing(clean, "\n", "\r\n"), replacing(clean, "\n", "\r"),
        replacing(clean, "\n", " \t\n\n  "), replacing(clean, " = ", "="), replacing(clean, " ranks ", "  ranks\t"),
        replacing(clean, "message", "\"message\""), clean.substr(0, clean.size() - 1)}) {
    SCOPED_TRACE(contents);
    expect_first_version(contents);
  }
}

TEST(TuningFiles, YieldToTheSettingsRules) {
  const TuningFile file = TuningFile::parse(contents_of(first_version), "site");
  const detail::Shape pair = detail::Shape::blocked(2, 2);
  const detail::Selector selector{
      pair, {.tune = "allreduce:@knomial"}, detail::MemoryKind::host, file.section_for(2, 1)};
  EXPECT_EQ(selector.select(Collective::allreduce, 4096).algorithm->name, "knomial");
}

TEST(TuningFiles, HaveTheirMistakesNamedWithTheLine) {
  const std::string start = "version = 1\n[2 ranks on 1 node]\n";
  const std::vector<std::pair<std::string, std::string>> cases{
      {"# nothing\n", "has no settings"},
      {"\n[2 ranks on 1 node]", "line 2: expected `version = 1` first"},
      {"version = 2", "line 1: version 2 is from a later Mullion"},
      {"version = one", "the version is .one."},
      {"version = 1\nrule = @ring", "line 2: put a heading before this"},
      {"version = 1\r\n[2 ranks on 3 nodes]", "line 2: .* is not a heading"},
      {start + "[2 ranks on 1 node]", "line 3: .* comes twice"},
      {start + "rules = @ring", "line 3: .rules. is not a key"},
      {start + "rule =", "line 3: rule has no value"},
      {start + "rule = allreduce:@rign", "line 3.*rign.*ring"},
      {start + "leave = allreduce:@ring", "line 3"},
      {start + "channel = shared", "use rma or message"},
      {start + "channel = rma\nchannel = rma", "line 4: this section has a channel already"},
      {std::string{"v\0e\0", 4}, "UTF-16"}};
  for (const auto& mistake : cases) {
    expect_error(ErrorCode::bad_setting, "tuning file .site.*" + mistake.second,
                 [&] { TuningFile::parse(mistake.first, "site"); });
  }
}

TEST(TuningFiles, AreRefusedUnreadIfTooLongOrNoPlainFile) {
  const ScratchFile huge{ScratchFile::name_for("huge"), std::string(TuningFile::most_bytes + 1, '#')};
  expect_error(ErrorCode::bad_setting, "may have 1048576", [&] { TuningFile::read(huge.path()); });
  expect_error(ErrorCode::bad_setting, "not a plain file", [] { TuningFile::read("/dev/zero"); });
  expect_error(ErrorCode::bad_setting, "No such file", [&] { TuningFile::read(huge.path() + "?"); });
}

TEST(TuningFiles, CutOrGarbledAnywhereEitherServeOrAreAnError) {
  const std::string clean = contents_of(first_version);
  int refused = 0;
  for (std::size_t at = 0; at < clean.size(); ++at) {
    for (const char* const intruder : {"", "\n", "#", "[", "9999999999999999999", "\xff"}) {
      refused += try_tuning_file(clean.substr(0, at) + intruder + clean.substr(at + 1)) ? 0 : 1;
    }
    refused += try_tuning_file(clean.substr(0, at)) ? 0 : 1;
  }
  EXPECT_GT(refused, 1000);
}

}  // namespace
}  // namespace mullion::test
