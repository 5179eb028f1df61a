// Writes a program's options and subcommands as roff, from their definitions. The build puts that
// into the program's page in deploy/man.

#pragma once

#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>

#include <CLI/CLI.hpp>
#include <cstdio>
#include <string>
#include <vector>

namespace barlease::manual {

inline std::vector<const CLI::App*> Subcommands(const CLI::App& app) {
  return app.get_subcommands([](const CLI::App*) { return true; });
}

inline bool TakesValue(const CLI::Option& option) { return option.get_items_expected_max() != 0; }

// CLI11 adds each check's description to a type name: "TEXT:{read,write}".
inline std::string TypeOf(const CLI::Option& option) {
  const std::string type = option.get_type_name();
  return type.substr(0, type.find(":{"));
}

// Empty unless the option takes only certain words.
inline std::vector<std::string> Choices(const CLI::Option& option) {
  const std::string set = option.get_type_name().substr(TypeOf(option).size());
  return absl::StrSplit(set, absl::ByAnyChar(":{,}"), absl::SkipEmpty());
}

namespace internal {

inline std::string Escape(const std::string& words) {
  return absl::StrReplaceAll(words, {{"\\", "\\e"}, {"-", "\\-"}, {"'", "\\(aq"}, {"`", "\""}});
}

inline std::string Placeholder(const CLI::Option& option) {
  const std::vector<std::string> choices = Choices(option);
  if (!choices.empty()) return absl::StrCat("\\fB", Escape(absl::StrJoin(choices, "|")), "\\fR");
  return absl::StrCat("\\fI", Escape(TypeOf(option)), "\\fR");
}

// Leaves out those that every subcommand has from its parent.
inline std::string Options(const CLI::App& app) {
  std::string roff;
  for (const CLI::Option* option : app.get_options()) {
    std::vector<std::string> forms;
    if (option->get_positional()) forms.push_back(Placeholder(*option));
    for (const std::string& name : option->get_snames()) forms.push_back("\\fB\\-" + name + "\\fR");
    bool common = false;
    for (const std::string& name : option->get_lnames()) {
      common = app.get_parent() != nullptr &&
               app.get_parent()->get_option_no_throw("--" + name) != nullptr;
      forms.push_back(absl::StrCat("\\fB", Escape("--" + name), "\\fR",
                                   TakesValue(*option) ? " " + Placeholder(*option) : ""));
    }
    if (common) continue;
    std::string about = option->get_description();
    if (!option->get_default_str().empty() && TakesValue(*option)) {
      about += " (" + option->get_default_str() + ")";
    }
    for (const auto& [verb, others] :
         {std::pair(". Needs ", option->get_needs()), {". Not with ", option->get_excludes()}}) {
      std::vector<std::string> names;
      for (const CLI::Option* other : app.get_options()) {
        if (std::ranges::count(others, other) == 0) continue;
        names.push_back(other->nonpositional() ? other->get_name() : TypeOf(*other));
      }
      if (!names.empty()) about += verb + absl::StrJoin(names, " or ");
    }
    absl::StrAppend(&roff, ".TP\n", absl::StrJoin(forms, ", "), "\n\\&", Escape(about), ".\n");
  }
  return roff;
}

inline std::string Commands(const CLI::App& app, const std::string& path) {
  std::string roff;
  for (const CLI::App* command : Subcommands(app)) {
    const std::string name = path + " " + command->get_name();
    if (!Subcommands(*command).empty()) {
      roff += Commands(*command, name);
      continue;
    }
    absl::StrAppend(&roff, ".SS ", Escape(name));
    for (const CLI::Option* option : command->get_options()) {
      if (!option->get_positional()) continue;
      const std::string word = Placeholder(*option);
      roff += option->get_required() ? " " + word : " [" + word + "]";
    }
    absl::StrAppend(&roff, "\n\\&", Escape(command->get_description()), ".\n", Options(*command));
  }
  return roff;
}

}  // namespace internal

// Prints the sections if the only argument is `__manual`, and says whether it was.
inline bool PrintIfAsked(const CLI::App& app, int argc, char** argv) {
  if (argc != 2 || std::string_view(argv[1]) != "__manual") return false;
  const std::string commands = internal::Commands(app, app.get_name());
  const std::string roff = absl::StrCat(".SH OPTIONS\n", internal::Options(app),
                                        commands.empty() ? "" : ".SH COMMANDS\n", commands);
  std::fputs(roff.c_str(), stdout);
  return true;
}

}  // namespace barlease::manual
