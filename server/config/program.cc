#include "server/config/program.h"

#include <unistd.h>

#include <fstream>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "server/base/text.h"

namespace sluice {
namespace {

namespace fs = std::filesystem;

constexpr char kUsualPath[] = "/usr/local/bin:/usr/bin:/bin";
constexpr size_t kLongestFirstLine = 256;  // As far as Linux reads.

// Why `path` cannot be run. Empty if it can.
std::string Obstacle(const fs::path& path) {
  std::error_code ignored;
  if (!fs::exists(path, ignored)) return "does not exist";
  if (fs::is_directory(path, ignored)) return "is a directory";
  return access(path.c_str(), X_OK) == 0 ? "" : "is not executable; try chmod +x";
}

// The same for a file that may be run, if it is a script.
std::string ScriptObstacle(const fs::path& path, const fs::path& directory) {
  std::string start(kLongestFirstLine, '\0');
  start.resize(std::ifstream(path).read(start.data(), std::ssize(start)).gcount());
  if (start.empty() || absl::StrContains(start, '\0')) return "";
  absl::string_view line = absl::string_view(start).substr(0, start.find('\n'));
  if (!absl::ConsumePrefix(&line, "#!")) return "is a script that does not start with a #! line";
  if (absl::EndsWith(line, "\r")) return "has CRLF line endings; save it with LF";
  const std::vector<std::string> words =
      absl::StrSplit(line, absl::ByAnyChar(" \t"), absl::SkipEmpty());
  if (words.empty()) return "names no interpreter on its #! line";
  const std::string obstacle = Obstacle(directory / words[0]);
  return obstacle.empty() ? "" : absl::StrCat("needs ", Quote(words[0]), ", which ", obstacle);
}

void Check(Reader& reader, const Node& node, const std::string& program) {
  std::string obstacle = Obstacle(program);
  if (obstacle.empty()) obstacle = ScriptObstacle(program, reader.directory());
  if (obstacle.empty()) return;
  reader.Report(node, absl::StrCat("the program ", Quote(program), " ", obstacle));
}

}  // namespace

void FindProgram(Reader& reader, const Node& node, CommandConfig& command) {
  const std::string& name = command.arguments.front();
  if (absl::StrContains(name, '/')) {
    command.program = reader.directory() / name;
    return Check(reader, node, command.program);
  }
  const auto path = command.environment.find("PATH");
  const std::string search = path == command.environment.end() ? kUsualPath : path->second;
  for (const absl::string_view entry : absl::StrSplit(search, ':')) {
    command.program = reader.directory() / std::string(entry) / name;
    if (Obstacle(command.program).empty()) return Check(reader, node, command.program);
  }
  const char* fix = "install it, or give its path";
  if (absl::StrContains(name, ' ')) fix = "make each argument its own item, as in [gzip, -c]";
  std::error_code ignored;
  if (fs::is_regular_file(reader.directory() / name, ignored)) fix = "put ./ before its name";
  reader.Report(node, absl::StrCat("the program ", Quote(name), " is not on PATH; ", fix));
}

}  // namespace sluice
