#include "core/io/line_reader.hpp"

#include <gmock/gmock.h>

#include <random>

#include "tests/support/files.hpp"

namespace shakedown::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::ThrowsMessage;

std::vector<std::string> lines_of(std::string_view bytes) {
  const ScratchFolder folder;
  LineReader reader(folder.write("text", bytes));
  std::vector<std::string> lines;
  while (const auto line = reader.next()) lines.emplace_back(*line);
  return lines;
}

TEST(LineReader, TakesAnyEndingAndAByteOrderMark) {
  EXPECT_THAT(lines_of("\xEF\xBB\xBFone\r\n\r\ntwo\rthree\nfour"),
              ElementsAre("one", "", "two", "three", "four"));
  EXPECT_THAT(lines_of(""), ElementsAre());
}

TEST(LineReader, LinesAndEndingsMayStraddleItsBuffer) {
  std::mt19937 random(1);
  std::vector<std::string> lines(400'000);
  std::string text;
  for (std::string& line : lines) text += (line = std::string(random() % 4, 'x')) + "\r\n";
  EXPECT_TRUE(lines_of(text) == lines);
}

TEST(LineReader, RefusesWhatIsNotText) {
  using namespace std::string_view_literals;
  EXPECT_THAT(
      [] {
        lines_of(
            "\xFF\xFE"
            "1\0\n\0"sv);
      },
      ThrowsMessage<InputError>(HasSubstr("UTF-16")));
  EXPECT_THAT([] { lines_of("a\n" + std::string(3 * mebibyte, 'x')); },
              ThrowsMessage<InputError>(HasSubstr(":2: the line is longer")));
  EXPECT_THAT([] { LineReader("/dev/zero"); },
              ThrowsMessage<InputError>(HasSubstr("not a regular file")));
}

TEST(FileIdentity, IsTheNameAndThePublishedCrc32) {
  const ScratchFolder folder;
  EXPECT_EQ(file_identity(folder.write("digits.txt", "123456789")), "digits.txt@cbf43926");
}

}  // namespace
}  // namespace shakedown::testing
