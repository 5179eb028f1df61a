#include "daemon/core/element_type.h"

#include "tests/support/testing.h"

namespace barlease::core {
namespace {

TEST_CASE("each spelling of an element type gives the one text and its size") {
  const auto [input, text, bytes] = GENERATE(table<std::string, std::string, uint64_t>(
      {{"uint16", "uint16", 2},
       {" <u2\n", "uint16", 2},
       {">u2", ">u2", 2},
       {">i1", "int8", 1},
       {"|b1", "bool", 1},
       {"c8", "complex64", 8},
       {"S5", "|S5", 5},
       {"U3", "<U3", 12},
       {">M8[25us]", ">M8[25us]", 8},
       {"[('bfloat16', '<u2')]", "bfloat16", 2},
       {R"([("i","<i2"),("q",">i2"),])", "[('i', 'int16'), ('q', '>i2')]", 4},
       {"[('', '|V3'), ('', '|V1'), ('a', [('b', 'f4', (2,))], (2, 3))]",
        "[('', '|V3'), ('', '|V1'), ('a', [('b', 'float32', (2,))], (2, 3))]", 52}}));
  const ElementType type = ParseElementType(input).value();
  CHECK(type.text == text);
  CHECK(type.bytes == bytes);
  CHECK(ParseElementType(text).value().text == text);
}

std::string Nested(int depth) { return depth == 0 ? "'u1'" : "[('a', " + Nested(depth - 1) + ")]"; }

TEST_CASE("text that is no plain element type is refused") {
  const std::string input = GENERATE(
      as<std::string>(), "", "O8", "int", "u3", "S0", "M8[x]", "f4'", "[]", "[(", "[('a', 'O8')]",
      "[('a', 'u1'), ('a', 'u1')]", "[('a\\'', 'u1')]", "[('a', 'u1', (0,))]", "[('a', 'u1')] + x",
      "[('a', 'u8', (4294967296, 4294967296))]", std::string(3000, '['), "M8[99999999999s]",
      "V2147483648", "[('', 'u1')]", "[('a', 'u1', (1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1))]",
      Nested(17));
  INFO(input);
  CHECK(ReasonOf(ParseElementType(input).status()) == Reason::kBadRequest);
}

}  // namespace
}  // namespace barlease::core
