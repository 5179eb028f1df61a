// Fits tables to a screen, and says what did not fit. All text is ASCII, so a byte is a column.

#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace barlease::cli::top {

inline constexpr size_t kUnbounded = SIZE_MAX / 2;

struct Size {
  size_t columns = kUnbounded;
  size_t rows = kUnbounded;
};

inline constexpr Size kSmallestScreen{24, 4};

// Colour only repeats what the characters say.
enum class Style : char { kPlain, kBold, kFaint, kRed, kGreen, kYellow, kMagenta, kCyan };

// At most a line. A byte that is not printable becomes '?'.
class Text {
 public:
  Text() = default;
  // NOLINTBEGIN(google-explicit-constructor): a table's row is a list of strings and Texts.
  Text(const std::string& characters, Style style = Style::kPlain);
  Text(const char* characters, Style style = Style::kPlain)
      : Text(std::string(characters), style) {}
  // NOLINTEND(google-explicit-constructor)

  size_t size() const { return characters_.size(); }
  Text& operator+=(const Text& other);
  // If it is longer, it ends with '>'.
  Text Clipped(size_t width) const;
  // If it is longer, '~' stands for its middle, as names often differ only at one end.
  Text Abridged(size_t width) const;
  // Without the blanks at its end.
  std::string Render(bool colour) const;

 private:
  Text Part(size_t start, size_t length) const;

  std::string characters_;
  std::vector<Style> styles_;
};

using Lines = std::vector<Text>;

// Fills lines of `width` with `pieces`, and `gap` between them.
Lines Flow(const std::vector<Text>& pieces, const Text& gap, size_t width);

struct Section {
  // What an item is: "buffer".
  std::string noun;
  Lines heading;
  // The most urgent first. Each is shown whole or not at all.
  std::vector<Lines> items;
  std::vector<std::string> dropped_columns;
};

struct Column {
  enum class Kind { kWord, kNumber, kName };

  std::string title;
  // A number is set to the right, and a name can be abridged.
  Kind kind = Kind::kWord;
  // Where there is no room, the column with the highest goes first. Zero stays.
  int drop_order = 0;
};

// One line for the titles, and an item of one line for each row. All are equally long.
Section Tabulate(const std::string& noun, const std::vector<Column>& columns,
                 const std::vector<std::vector<Text>>& rows, size_t width);

// The sections share the rows under `header` evenly. If anything is left out, the last line says
// so.
Lines Fit(Lines header, const std::vector<Section>& sections, Size size);

// "1 lease", "2 leases".
std::string Counted(size_t count, std::string_view noun);

}  // namespace barlease::cli::top
