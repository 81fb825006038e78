#include "core/base/text.hpp"

#include <gmock/gmock.h>

#include "core/base/error.hpp"

namespace shakedown {
namespace {

using ::testing::HasSubstr;

TEST(Text, CountsTakeSuffixesAndExponents) {
  EXPECT_EQ(parse_count("4096"), 4096U);
  EXPECT_EQ(parse_count("1e6"), 1'000'000U);
  EXPECT_EQ(parse_count(" 64 KiB"), 65'536U);
  EXPECT_EQ(parse_count("8G"), 8 * gibibyte);
  EXPECT_EQ(parse_count("1.1GB"), 1'100'000'000U);
  EXPECT_EQ(parse_count("9007199254740993"), 9'007'199'254'740'993U);
}

TEST(Text, WhatIsNotAWholeNumberIsNotACount) {
  for (const char* text : {"", "-1", "1.5", "1,000", "nan", "inf", "1e30", "0x10", "4 apples"}) {
    EXPECT_EQ(parse_count(text), std::nullopt) << text;
  }
}

TEST(Text, DurationsTakeUnits) {
  EXPECT_EQ(parse_duration("90"), Seconds(90));
  EXPECT_EQ(parse_duration("500ms"), Seconds(0.5));
  EXPECT_EQ(parse_duration("10m"), Seconds(600));
  EXPECT_EQ(parse_duration("24h"), Seconds(86400));
  EXPECT_EQ(parse_duration("1:30"), std::nullopt);
}

TEST(Text, AnUnknownNameSuggestsTheNearestOrListsAll) {
  EXPECT_THAT(unknown_name("kernel", "traid", {"copy", "triad"}), HasSubstr("mean 'triad'?"));
  EXPECT_THAT(unknown_name("kernel", "zzzzzz", {"copy", "triad"}), HasSubstr("from copy, triad"));
}

TEST(Text, BrokenUtf8AndControlCharactersAreReplaced) {
  EXPECT_EQ(valid_utf8("n\xC3\xA9\xF0\x9F\x98\x80"), "n\xC3\xA9\xF0\x9F\x98\x80");
  EXPECT_EQ(valid_utf8("a\xE9z\xED\xA0\x80\xC0\xAF\xE2\x82"), "a?z???????");
  EXPECT_EQ(printable("\x1b[2J\nx"), "?[2J x");
}

TEST(Count, ProductsPassTwoToThe31AndAreRefusedBeforeTheyWrap) {
  EXPECT_EQ(checked_product({65'536, 65'536, 8}), Count{1} << 35U);
  EXPECT_THROW(checked_product({Count{1} << 32U, Count{1} << 32U}), OutOfMemory);
}

}  // namespace
}  // namespace shakedown
