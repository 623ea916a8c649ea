#include "runtime/sim/xe2/Description.h"

#include "runtime/sim/xe2/Scanner.h"

namespace kgen::sim::xe2 {
namespace {

/// A node of `.ze_info`, which uses only YAML's maps and lists. A list's items have the key `-`.
struct Node {
  std::string_view key;
  std::string_view text;
  std::vector<Node> children;

  const Node &operator[](std::string_view wanted) const {
    static const Node absent;
    auto found = std::ranges::find(children, wanted, &Node::key);
    return found == children.end() ? absent : *found;
  }
  uint32_t number() const { return text.empty() ? 0 : Scanner{text}.number(); }
};

Node parse(std::string_view yaml) {
  Node root;
  std::vector<std::pair<size_t, Node *>> open{{0, &root}};
  auto add = [&](size_t depth, Node node) {
    while (open.back().first >= depth)
      open.pop_back();
    open.emplace_back(depth, &open.back().second->children.emplace_back(std::move(node)));
  };
  for (Scanner lines{yaml}; !lines.rest.empty(); lines.take("\n")) {
    Scanner line{lines.until("\n")};
    auto depth = [&, length = line.rest.size()] { return length - line.rest.size() + 1; };
    line.skipSpaces();
    if (line.take("- "))
      add(depth() - 2, {"-", "", {}});
    size_t column = depth();
    std::string_view key = line.until(":");
    line.take(":");
    line.skipSpaces();
    line.take("'");
    add(column, {key, line.until("'"), {}});
  }
  return root;
}

Slot readSlot(const Node &entry) {
  using enum Slot::Kind;
  // clang-format off
  auto kind = named<Slot::Kind>(entry["arg_type"].text,
      {{"arg_bypointer", Argument}, {"arg_byvalue", Argument}, {"global_id_offset", GlobalOffset},
       {"local_size", GroupSize}, {"enqueued_local_size", GroupSize}, {"global_size", GlobalSize},
       {"group_count", GroupCount}, {"work_dimensions", Dimensions}, {"const_base", Constants},
       {"private_base_stateless", PrivateMemory}});
  // clang-format on
  if (entry["addrmode"].text == "stateful" || entry["addrmode"].text == "bindless")
    unknown("pointers that are not plain addresses. Compile with "
            "-ze-opt-greater-than-4GB-buffer-required");
  return {kind,
          entry["offset"].number(),
          entry["size"].number(),
          entry["arg_index"].number(),
          entry["source_offset"].number(),
          std::max(entry["slm_alignment"].number(), 1U)};
}

Parameter readParameter(const Node &entry) {
  std::string_view space = entry["address_qualifier"].text;
  if (space == "__local")
    return {Parameter::LocalPointer, 0};
  if (space != "__private")
    return {Parameter::GlobalPointer, sizeof(void *)};
  Scanner type{entry["type_name"].text}; // Such as `float;4`.
  type.until(";");
  type.expect(";");
  return {Parameter::Value, type.number()};
}

void readThreadMemory(const Node &kernel, Description &description) {
  for (const Node &entry : kernel["per_thread_payload_arguments"].children) {
    named<bool>(entry["arg_type"].text, {{"local_id", true}});
    description.localIdBytes = entry["size"].number();
  }
  for (const Node &buffer : kernel["per_thread_memory_buffers"].children) {
    uint32_t bytes = buffer["size"].number();
    if (buffer["is_simt_thread"].text == "true")
      bytes *= description.signature.subgroupSize;
    if (buffer["slot"].number() != 0)
      unknown("a second scratch memory");
    *named<uint32_t *>(buffer["type"].text, {{"scratch", &description.scratchBytes},
                                             {"global", &description.privateBytes}}) = bytes;
  }
}

Description describe(const Node &kernel, const Node &parameters) {
  const Node &needs = kernel["execution_env"];
  Description description;
  Signature &signature = description.signature;
  signature.name = kernel["name"].text;
  signature.subgroupSize = needs["simd_size"].number();
  signature.spillBytes = needs["spill_size"].number();
  if (signature.subgroupSize != 16 && signature.subgroupSize != 32)
    unknown("this SIMD width");
  if (needs["has_stack_calls"].text == "true")
    unknown("calls through a stack");
  if (Scanner sizes{needs["required_work_group_size"].text}; sizes.take("["))
    for (uint32_t &size : signature.groupSize)
      size = Scanner{sizes.word()}.number();
  for (const Node &entry : parameters.children)
    signature.parameters.push_back(readParameter(entry));

  description.generalRegisters = needs["grf_count"].number();
  description.localBytes = needs["slm_size"].number();
  description.inlineBytes = needs["inline_data_payload_size"].number();
  for (const Node &entry : kernel["payload_arguments"].children) {
    const Slot &slot = description.payload.emplace_back(readSlot(entry));
    if (slot.kind == Slot::Argument && slot.argument >= signature.parameters.size())
      unknown("an argument that the binary does not describe");
  }
  readThreadMemory(kernel, description);
  return description;
}

} // namespace

std::vector<Description> describeKernels(const Sections &sections) {
  for (const auto &[name, contents] : sections)
    if (name.starts_with(".rel.data") || name.starts_with(".data.global"))
      unknown("the section " + name);

  const Node info = parse(sections.at(".ze_info"));
  std::vector<Description> descriptions;
  for (const Node &kernel : info["kernels"].children) {
    std::string name(kernel["name"].text);
    if (name == "Intel_Symbol_Table_Void_Program") // It only holds the constants.
      continue;
    const Node *parameters = &kernel["args_info"];
    for (const Node &more : info["kernels_misc_info"].children)
      if (more["name"].text == name)
        parameters = &more["args_info"];
    descriptions.push_back(describe(kernel, *parameters));
  }
  return descriptions;
}

} // namespace kgen::sim::xe2
