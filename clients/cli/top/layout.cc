#include "clients/cli/top/layout.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>

#include <algorithm>
#include <array>
#include <set>

namespace barlease::cli::top {
namespace {

constexpr size_t kColumnGap = 2;
// Names are abridged to the first before any column goes, and to the second once none can.
constexpr size_t kFairName = 24;
constexpr size_t kShortestName = 7;

Text Blanks(size_t count) { return std::string(count, ' '); }

// Zero for a column that is dropped.
std::vector<size_t> ChooseWidths(const std::vector<Column>& columns, std::vector<size_t> widths,
                                 size_t room) {
  const auto fits = [&] {
    size_t total = 0;
    for (const size_t width : widths) total += width == 0 ? 0 : width + kColumnGap;
    return total <= room + kColumnGap;
  };
  // Returns false if no shown column has a rank above `floor`.
  const auto change_highest = [&](const auto& rank, size_t floor, const auto& change) {
    size_t* highest = nullptr;
    for (size_t i = 0; i < columns.size(); ++i) {
      if (widths[i] == 0 || rank(i) <= floor) continue;
      floor = rank(i);
      highest = &widths[i];
    }
    if (highest != nullptr) change(*highest);
    return highest != nullptr;
  };
  const auto abridge = [&](size_t floor) {
    return change_highest(
        [&](size_t i) { return columns[i].kind == Column::Kind::kName ? widths[i] : 0; }, floor,
        [](size_t& width) { --width; });
  };
  const auto drop = [&] {
    return change_highest([&](size_t i) { return static_cast<size_t>(columns[i].drop_order); }, 0,
                          [](size_t& width) { width = 0; });
  };
  while (!fits() && (abridge(kFairName) || drop() || abridge(kShortestName))) {
  }
  return widths;
}

// How many items of each section go into `room` lines. They take turns.
std::vector<size_t> ShareRows(const std::vector<Section>& sections, size_t room) {
  std::vector<size_t> shown(sections.size());
  for (bool grew = true; std::exchange(grew, false);) {
    for (size_t i = 0; i < sections.size(); ++i) {
      const Section& section = sections[i];
      if (shown[i] == section.items.size()) continue;
      const size_t cost =
          section.items[shown[i]].size() + (shown[i] == 0 ? section.heading.size() : 0);
      if (cost > room) continue;
      room -= cost;
      ++shown[i];
      grew = true;
    }
  }
  return shown;
}

// In the most words that fit. Empty if all is shown.
std::string LeftOut(const std::vector<Section>& sections, const std::vector<size_t>& shown,
                    size_t width) {
  std::vector<std::string> items;
  std::set<std::string> columns;
  size_t rows = 0;
  for (size_t i = 0; i < sections.size(); ++i) {
    const Section& section = sections[i];
    const size_t left = section.items.size() - shown[i];
    rows += left;
    if (left != 0) items.push_back(Counted(left, section.noun));
    if (shown[i] != 0)
      columns.insert(section.dropped_columns.begin(), section.dropped_columns.end());
  }
  if (rows == 0 && columns.empty()) return "";
  const auto say = [&](std::vector<std::string> parts, const std::string& of_columns) {
    if (rows == 0) parts.clear();
    if (!columns.empty()) parts.push_back(of_columns);
    return "not shown: " + absl::StrJoin(parts, ", ");
  };
  const std::string column_count = Counted(columns.size(), "column");
  for (const std::string& words :
       {say(items, absl::StrJoin(columns, ", ")), say(items, column_count),
        say({Counted(rows, "row")}, column_count)}) {
    if (words.size() <= width) return words;
  }
  return "not shown: " + (rows != 0 ? Counted(rows, "row") : column_count);
}

}  // namespace

Text::Text(const std::string& characters, Style style)
    : characters_(characters), styles_(characters.size(), style) {
  std::ranges::replace_if(characters_, [](char c) { return !absl::ascii_isprint(c); }, '?');
}

Text& Text::operator+=(const Text& other) {
  characters_ += other.characters_;
  styles_.insert(styles_.end(), other.styles_.begin(), other.styles_.end());
  return *this;
}

Text Text::Part(size_t start, size_t length) const {
  Text part;
  part.characters_ = characters_.substr(start, length);
  part.styles_.assign(styles_.data() + start, styles_.data() + start + part.size());
  return part;
}

Text Text::Clipped(size_t width) const {
  if (characters_.find_first_not_of(' ', width) == std::string::npos) return Part(0, width);
  return Part(0, width - 1) += ">";
}

Text Text::Abridged(size_t width) const {
  if (size() <= width) return *this;
  const size_t tail = width / 2;
  return (Part(0, width - tail - 1) += "~") += Part(size() - tail, tail);
}

std::string Text::Render(bool colour) const {
  static constexpr std::array kCodes = {"0",    "0;1",  "0;2",  "0;1;31",
                                        "0;32", "0;33", "0;35", "0;36"};
  std::string out;
  Style current = Style::kPlain;
  const auto change_to = [&](Style style) {
    if (!colour || std::exchange(current, style) == style) return;
    absl::StrAppend(&out, "\x1b[", kCodes.at(static_cast<size_t>(style)), "m");
  };
  const size_t length = absl::StripTrailingAsciiWhitespace(characters_).size();
  for (size_t i = 0; i < length; ++i) {
    change_to(styles_[i]);
    out += characters_[i];
  }
  change_to(Style::kPlain);
  return out;
}

Lines Flow(const std::vector<Text>& pieces, const Text& gap, size_t width) {
  Lines lines;
  for (const Text& piece : pieces) {
    if (lines.empty() || lines.back().size() + gap.size() + piece.size() > width) {
      lines.push_back(piece);
    } else {
      (lines.back() += gap) += piece;
    }
  }
  return lines;
}

Section Tabulate(const std::string& noun, const std::vector<Column>& columns,
                 const std::vector<std::vector<Text>>& rows, size_t width) {
  std::vector<Text> titles;
  std::vector<size_t> widths;
  for (const Column& column : columns) {
    titles.emplace_back(column.title, Style::kBold);
    widths.push_back(column.title.size());
  }
  for (const std::vector<Text>& row : rows) {
    for (size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], row[i].size());
  }
  widths = ChooseWidths(columns, widths, width);
  const auto join = [&](const std::vector<Text>& row) {
    Text line;
    for (size_t i = 0; i < row.size(); ++i) {
      if (widths[i] == 0) continue;
      const Text cell = row[i].Abridged(widths[i]);
      const size_t spare = widths[i] - cell.size();
      const size_t indent = columns[i].kind == Column::Kind::kNumber ? spare : 0;
      line += Blanks((line.size() == 0 ? 0 : kColumnGap) + indent);
      line += cell;
      line += Blanks(spare - indent);
    }
    return line;
  };
  Section section{noun, {join(titles)}};
  for (const std::vector<Text>& row : rows) section.items.push_back({join(row)});
  for (size_t i = 0; i < columns.size(); ++i) {
    if (widths[i] == 0) section.dropped_columns.push_back(columns[i].title);
  }
  return section;
}

Lines Fit(Lines header, const std::vector<Section>& sections, Size size) {
  if (size.columns < kSmallestScreen.columns || size.rows < kSmallestScreen.rows) {
    return {
        Text(absl::StrCat("too small; needs ", kSmallestScreen.columns, "x", kSmallestScreen.rows))
            .Clipped(size.columns)};
  }
  Lines lines = std::move(header);
  if (lines.size() >= size.rows) lines.resize(size.rows - 1);
  size_t room = size.rows - lines.size();
  std::vector<size_t> shown = ShareRows(sections, room);
  if (!LeftOut(sections, shown, size.columns).empty()) shown = ShareRows(sections, --room);
  const std::string left_out = LeftOut(sections, shown, size.columns);

  std::vector<Lines> blocks;
  for (size_t i = 0; i < sections.size(); ++i) {
    if (shown[i] == 0) continue;
    Lines& block = blocks.emplace_back(sections[i].heading);
    for (size_t k = 0; k < shown[i]; ++k) {
      block.insert(block.end(), sections[i].items[k].begin(), sections[i].items[k].end());
    }
    room -= block.size();
  }
  for (const Lines& block : blocks) {
    if (room >= blocks.size()) lines.emplace_back();
    lines.insert(lines.end(), block.begin(), block.end());
  }
  if (!left_out.empty()) lines.emplace_back(left_out, Style::kYellow);
  for (Text& line : lines) line = line.Clipped(size.columns);
  return lines;
}

std::string Counted(size_t count, std::string_view noun) {
  return absl::StrCat(count, " ", std::string(noun), count == 1 ? "" : "s");
}

}  // namespace barlease::cli::top
