// Command-line options that take sizes and durations as people type them.

#pragma once

#include <CLI/CLI.hpp>
#include <charconv>
#include <optional>
#include <string>

#include "common/text/text.h"

namespace barlease::flags {

// `Target` is the parsed type, or an optional of it.
template <class Target, class Parse>
CLI::Option* AddParsed(CLI::App* app, const std::string& name, Target& target,
                       const std::string& help, Parse parse, const std::string& complaint) {
  return app->add_option_function<std::string>(
      name,
      [=, &target](const std::string& input) {
        const auto value = parse(input);
        if (!value) throw CLI::ValidationError(name, text::Quote(input) + complaint);
        target = *value;  // NOLINT(bugprone-optional-value-conversion): `Target` may be either.
      },
      help);
}

template <class Target>
CLI::Option* AddSize(CLI::App* app, const std::string& name, Target& target,
                     const std::string& help) {
  return AddParsed(app, name, target, help, text::ParseSize,
                   " is no size; " + std::string(text::kSizeForms))
      ->type_name("SIZE");
}

template <class Target>
CLI::Option* AddDuration(CLI::App* app, const std::string& name, Target& target,
                         const std::string& help) {
  return AddParsed(app, name, target, help, text::ParseDuration,
                   " is no duration; " + std::string(text::kDurationForms))
      ->type_name("TIME");
}

// CLI11's own conversion takes "-1" for 2^64 - 1, and "010" for 8.
template <class Number>
CLI::Option* AddCount(CLI::App* app, const std::string& name, Number& target,
                      const std::string& help, Number least = 0) {
  const auto parse = [least](const std::string& input) -> std::optional<Number> {
    Number value = 0;
    const char* end = input.data() + input.size();
    const auto [stop, error] = std::from_chars(input.data(), end, value);
    return error == std::errc() && stop == end && value >= least ? std::optional(value)
                                                                 : std::nullopt;
  };
  return AddParsed(app, name, target, help, parse,
                   " is no whole number of " + std::to_string(least) + " or more")
      ->type_name("N");
}

// Returns the exit status if the program should end: 0 after --help, 2 for bad usage.
inline std::optional<int> Parse(CLI::App& app, int argc, char** argv) {
  try {
    app.parse(argc, argv);
    return std::nullopt;
  } catch (const CLI::ExtrasError&) {
    // Its message lists them backwards.
    app.exit(CLI::ExtrasError(app.remaining_for_passthrough(true)));
    return 2;
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : 2;
  }
}

}  // namespace barlease::flags
