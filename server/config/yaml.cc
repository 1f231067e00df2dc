#include "server/config/yaml.h"

#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/exceptions.h>
#include <yaml-cpp/parser.h>

#include <algorithm>
#include <map>
#include <optional>
#include <sstream>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "server/base/text.h"
#include "server/base/units.h"

namespace sluice {
namespace {

using Kind = Node::Kind;

size_t Weight(const Node& node) {
  size_t weight = sizeof(Node) + node.key.size() + node.text.size();
  for (const Node& child : node.children) weight += Weight(child);
  return weight;
}

size_t Depth(const Node& node) {
  size_t depth = 0;
  for (const Node& child : node.children) depth = std::max(depth, 1 + Depth(child));
  return depth;
}

// Builds the tree from the parser's events, where the limits can stop it early. It throws what the
// parser throws.
class TreeBuilder final : public YAML::EventHandler {
 public:
  explicit TreeBuilder(std::vector<Problem>& problems) : problems_(problems) {}

  Node TakeRoot() { return std::exchange(root_, {}); }

  void OnDocumentStart(const YAML::Mark& /*mark*/) override { anchors_.clear(); }
  void OnDocumentEnd() override {}
  void OnNull(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    Add({.line = mark.line + 1}, anchor);
  }
  void OnScalar(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                const std::string& value) override {
    if (tag != "?" && tag != "!" && !absl::StartsWith(tag, "tag:yaml.org")) {
      throw YAML::ParserException(mark, "tags such as " + Quote(tag) + " are not supported");
    }
    Add({.kind = Kind::kScalar, .line = mark.line + 1, .text = value}, anchor);
  }
  void OnAlias(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    const auto target = anchors_.find(anchor);
    if (target == anchors_.end()) throw YAML::ParserException(mark, "an alias contains itself");
    CheckDepth(mark, Depth(target->second));
    expanded_bytes_ += Weight(target->second);
    if (expanded_bytes_ > kMaxExpandedConfigBytes) {
      throw YAML::ParserException(
          mark, "aliases expand to more than the limit of " + FormatBytes(kMaxExpandedConfigBytes));
    }
    Add(target->second, YAML::NullAnchor);
  }
  void OnSequenceStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                       YAML::EmitterStyle::value /*style*/) override {
    Open(Kind::kList, mark, anchor);
  }
  void OnMapStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                  YAML::EmitterStyle::value /*style*/) override {
    Open(Kind::kMap, mark, anchor);
  }
  void OnSequenceEnd() override { Close(); }
  void OnMapEnd() override { Close(); }

 private:
  struct OpenNode {
    Node node;
    YAML::anchor_t anchor;
    std::optional<Node> key;
    std::map<std::string, int> key_lines;
    std::vector<Node> merged;
  };

  void CheckDepth(const YAML::Mark& mark, size_t more) const {
    if (open_.size() + more <= kMaxConfigDepth) return;
    throw YAML::ParserException(
        mark, absl::StrCat("nesting is deeper than the limit of ", kMaxConfigDepth, " levels"));
  }

  void Open(Kind kind, const YAML::Mark& mark, YAML::anchor_t anchor) {
    CheckDepth(mark, 1);
    open_.push_back({.node = {.kind = kind, .line = mark.line + 1}, .anchor = anchor});
  }

  void Close() {
    OpenNode closed = std::move(open_.back());
    open_.pop_back();
    for (Node& source : closed.merged) {
      if (source.kind != Kind::kMap) {
        problems_.push_back({source.line, "'<<' merges maps only, as in '<<: *defaults'"});
        continue;
      }
      for (Node& entry : source.children) {
        if (closed.key_lines.emplace(entry.key, entry.line).second) {
          closed.node.children.push_back(std::move(entry));
        }
      }
    }
    Add(std::move(closed.node), closed.anchor);
  }

  void Add(Node node, YAML::anchor_t anchor) {
    if (anchor != YAML::NullAnchor) anchors_[anchor] = node;
    if (open_.empty()) {
      root_ = std::move(node);
    } else if (OpenNode& parent = open_.back(); parent.node.kind == Kind::kList) {
      parent.node.children.push_back(std::move(node));
    } else if (!parent.key) {
      parent.key = std::move(node);
    } else {
      AddEntry(parent, *std::exchange(parent.key, std::nullopt), std::move(node));
    }
  }

  void AddEntry(OpenNode& map, const Node& key, Node value) {
    value.key = key.text;
    value.line = key.line;
    if (key.kind != Kind::kScalar) {
      problems_.push_back({key.line, "a key must be plain text; put it in quotes"});
    } else if (const auto [first, added] = map.key_lines.emplace(key.text, key.line); !added) {
      problems_.push_back(
          {key.line, absl::StrCat("the key ", Quote(key.text), " is repeated from line ",
                                  first->second, "; keep one")});
    } else if (key.text != "<<") {
      map.node.children.push_back(std::move(value));
    } else if (value.kind == Kind::kList) {
      map.merged = std::move(value.children);
    } else {
      map.merged.push_back(std::move(value));
    }
  }

  std::vector<Problem>& problems_;
  Node root_;
  std::vector<OpenNode> open_;
  std::map<YAML::anchor_t, Node> anchors_;
  size_t expanded_bytes_ = 0;
};

std::string Explain(const std::string& message, const std::string& text) {
  if (absl::StartsWith(message, YAML::ErrorMsg::UNKNOWN_ANCHOR) ||
      message == YAML::ErrorMsg::ALIAS_NOT_FOUND) {
    return message + "; a name that starts with * needs quotes";
  }
  if (absl::StrContains(text, "\n\t")) return message + "; indent with spaces, not tabs";
  if (absl::StrContains(text, "\u00a0")) return message + "; the file holds a no-break space";
  if (absl::StrContains(text, "```")) return message + "; remove the ``` lines";
  return message;
}

}  // namespace

Node ParseYaml(const std::string& text, std::vector<Problem>& problems) {
  std::istringstream input(text);
  TreeBuilder builder(problems);
  try {
    YAML::Parser parser(input);
    parser.HandleNextDocument(builder);
    Node root = builder.TakeRoot();
    // A last line of `---` makes a second document that is empty, and does no harm.
    parser.HandleNextDocument(builder);
    const Node extra = builder.TakeRoot();
    if (extra.kind != Kind::kNull || parser.HandleNextDocument(builder)) {
      problems.push_back({extra.line, "a second YAML document starts here; keep one"});
    }
    return root;
  } catch (const YAML::Exception& error) {
    problems.push_back({error.mark.line + 1, Explain(CleanText(error.msg), text)});
    return {};
  }
}

}  // namespace sluice
